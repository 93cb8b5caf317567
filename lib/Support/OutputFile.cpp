//===- OutputFile.cpp - Writes the output of a command --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The bytes go to the file that the path names, after every symbolic link:
//
//   an open descriptor (/dev/stdout, /dev/fd/3)   written at its offset
//   a device, a pipe or another process's file    opened and written
//   a new file, or a regular one                  replaced by a rename
//   a regular file that a rename would change     overwritten
//
// A rename would separate a file from its other hard links, and may lose its
// owner. It is impossible in a read-only directory and on a mount point.

#include "GpuSafe/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <climits>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

using llvm::errnoAsErrorCode;
using llvm::StringRef;

static std::error_code writeDescriptor(int descriptor, StringRef bytes) {
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
  stream << bytes;
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

/// Returns `error`, or else the error of closing `descriptor`, which is where a
/// network file system reports a failed write.
static std::error_code closeDescriptor(int descriptor, std::error_code error) {
  std::error_code closeError =
      llvm::sys::Process::SafelyCloseFileDescriptor(descriptor);
  return error ? error : closeError;
}

/// Writes `bytes` at the offset of `descriptor`, and truncates the file there.
static std::error_code writeAndTruncate(int descriptor, StringRef bytes) {
  if (std::error_code error = writeDescriptor(descriptor, bytes))
    return error;
  struct stat status = {};
  off_t end = lseek(descriptor, 0, SEEK_CUR);
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      !(fcntl(descriptor, F_GETFL) & O_APPEND) && end < status.st_size &&
      ftruncate(descriptor, end) != 0)
    return errnoAsErrorCode();
  return {};
}

/// Fails, with the contents unchanged, if the file cannot hold `size` bytes.
static std::error_code reserveFileSpace(int descriptor, size_t size) {
  rlimit sizeLimit = {};
  if (getrlimit(RLIMIT_FSIZE, &sizeLimit) == 0 && size > sizeLimit.rlim_cur)
    return std::make_error_code(std::errc::file_too_large);
  if (fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
      (errno == ENOSPC || errno == EDQUOT))
    return errnoAsErrorCode();
  return {};
}

static std::error_code overwriteFile(const std::string &path, StringRef bytes) {
  int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    return errnoAsErrorCode();
  std::error_code error;
  if (llvm::sys::fs::is_regular_file(path))
    error = reserveFileSpace(descriptor, bytes.size());
  if (!error)
    error = writeAndTruncate(descriptor, bytes);
  return closeDescriptor(descriptor, error);
}

/// Resolves `name` relative to the parent directory of `path`.
static std::string getSiblingPath(StringRef path, StringRef name) {
  if (llvm::sys::path::is_absolute(name))
    return name.str();
  size_t directoryLength = path.rfind('/') + 1;
  return (path.take_front(directoryLength) + name).str();
}

/// Renames a new file to `path`. `previous` is the status of the file that it
/// replaces, or null.
static std::error_code replaceFile(const std::string &path, StringRef bytes,
                                   const struct stat *previous) {
  // WORKAROUND(support-percent-in-path, unreported): `TempFile::create`
  // replaces every % of the path, including those of the directory.
  std::string temporaryPath;
  int descriptor = -1;
  do {
    std::string suffix = llvm::utohexstr(llvm::sys::Process::GetRandomNumber());
    temporaryPath = getSiblingPath(path, ".gpusafe-" + suffix);
    descriptor =
        open(temporaryPath.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
             previous ? 0600 : 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0)
    return errnoAsErrorCode();
  llvm::sys::RemoveFileOnSignal(temporaryPath);
  std::error_code error;
  if (previous &&
      (fchown(descriptor, previous->st_uid, previous->st_gid) != 0 ||
       fchmod(descriptor, previous->st_mode & ALLPERMS) != 0))
    error = std::make_error_code(std::errc::operation_not_permitted);
  if (!error)
    error = writeDescriptor(descriptor, bytes);
  error = closeDescriptor(descriptor, error);
  if (!error)
    error = llvm::sys::fs::rename(temporaryPath, path);
  if (error)
    unlink(temporaryPath.c_str());
  llvm::sys::DontRemoveFileOnSignal(temporaryPath);
  return error;
}

/// Writes to `path`, which is not a symbolic link and has the given `status`.
static std::error_code writeExistingFile(const std::string &path,
                                         StringRef bytes,
                                         const struct stat &status) {
  if (!S_ISREG(status.st_mode) || status.st_nlink > 1)
    return overwriteFile(path, bytes);
  if (access(path.c_str(), W_OK) != 0)
    return errnoAsErrorCode();
  std::error_code error = replaceFile(path, bytes, &status);
  if (error == std::errc::permission_denied ||
      error == std::errc::operation_not_permitted ||
      error == std::errc::read_only_file_system ||
      error == std::errc::device_or_resource_busy)
    return overwriteFile(path, bytes);
  return error;
}

/// Writes to `path`, a procfs link. It refers to an open file, which the text
/// of the link need not name.
static std::error_code writeOpenFile(const std::string &path, StringRef bytes) {
  int descriptor = -1;
  if (llvm::to_integer(llvm::sys::path::filename(path), descriptor, 10) &&
      llvm::sys::fs::equivalent(getSiblingPath(path, "."), "/proc/self/fd") &&
      (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
    return writeAndTruncate(descriptor, bytes);
  return overwriteFile(path, bytes);
}

static std::error_code writePath(std::string path, StringRef bytes) {
  // This is Linux's limit, MAXSYMLINKS.
  constexpr unsigned maxLinkCount = 40;
  struct stat procfs = {};
  bool hasProcfs = lstat("/proc/self", &procfs) == 0;
  for (unsigned linkCount = 0; linkCount <= maxLinkCount; ++linkCount) {
    struct stat status = {};
    if (lstat(path.c_str(), &status) != 0)
      return errno == ENOENT ? replaceFile(path, bytes, nullptr)
                             : errnoAsErrorCode();
    if (!S_ISLNK(status.st_mode))
      return writeExistingFile(path, bytes, status);
    if (hasProcfs && status.st_dev == procfs.st_dev)
      return writeOpenFile(path, bytes);
    // The kernel may forbid following another user's link.
    if (stat(path.c_str(), &status) != 0 && errno != ENOENT)
      return errnoAsErrorCode();
    std::array<char, PATH_MAX> target = {};
    ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length < 0)
      return errnoAsErrorCode();
    path = getSiblingPath(path, StringRef(target.data(), length));
  }
  return std::make_error_code(std::errc::too_many_symbolic_link_levels);
}

static llvm::Error createWriteError(StringRef path, std::error_code error) {
  if (!error)
    return llvm::Error::success();
  return llvm::createStringError("cannot write '" + path +
                                 "': " + error.message());
}

llvm::Error mlir::gpusafe::checkOutputPath(StringRef path) {
  if (llvm::sys::fs::is_directory(path))
    return createWriteError(path, make_error_code(std::errc::is_a_directory));
  StringRef parent = llvm::sys::path::parent_path(path);
  if (parent.empty())
    return llvm::Error::success();
  // The trailing component makes a regular file an error.
  return createWriteError(
      path,
      llvm::sys::fs::access(parent + "/.", llvm::sys::fs::AccessMode::Exist));
}

llvm::Error mlir::gpusafe::writeOutput(StringRef path, StringRef bytes) {
  // Text that the command has already printed must precede the output.
  llvm::outs().flush();
  std::error_code error = path == "-" ? writeDescriptor(STDOUT_FILENO, bytes)
                                      : writePath(path.str(), bytes);
  return createWriteError(path, error);
}
