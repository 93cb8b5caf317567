//===- ParticipantDivergence.h - Divergence of participants ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_PARTICIPANTDIVERGENCE_H
#define GPUSAFE_LIB_CHECK_PARTICIPANTDIVERGENCE_H

#include "DivergenceCandidate.h"

namespace mlir::gpusafe {

enum class DivergenceResult { No, Maybe, Yes };

/// Returns whether one participant of `candidate.site` can take
/// `candidate.edge` while another required participant does not. The result is
/// `Maybe` if the mask or the callee cannot be analysed, or if the execution
/// model leaves the participants of an `Active` site unspecified.
DivergenceResult
analyzeParticipantDivergence(const DivergenceCandidate &candidate,
                             UniformityAnalysis &analysis);

inline bool mayDivergeParticipants(const DivergenceCandidate &candidate,
                                   UniformityAnalysis &analysis) {
  return analyzeParticipantDivergence(candidate, analysis) !=
         DivergenceResult::No;
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_PARTICIPANTDIVERGENCE_H
