// Keeps the ranks of a Python program in step. A script can stop, or take another branch, on one rank alone, and the
// others would then wait for ever in their next message. So every call that involves them begins with a meeting.
#pragma once

#include "core/collective.hpp"

namespace kdslash::python {

class Ranks {
 public:
  // The same object for all communicators of the same processes. Collective the first time.
  static Ranks& of(MPI_Comm comm);

  int count() const { return count_; }
  // Throws on every rank unless all describe the same call, and none has left its program. Collective.
  void meet(const std::vector<std::string>& call);

  // For the end of a program: tells any rank that makes another call that this one has left. With `failed`, it ends the
  // whole job instead.
  static void leave_all(bool failed);

 private:
  int count_ = 1;
  MPI_Comm comm_ = MPI_COMM_NULL;  // for the meetings alone
  int absent_ = -1;                // a rank that has left
};

}  // namespace kdslash::python
