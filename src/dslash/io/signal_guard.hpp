#pragma once

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "core/collective.hpp"

namespace kdslash {

// While it lives, a signal that would end the process first removes a file, and a limit on file size makes a write
// fail instead of ending the process. Signals that the program handles or ignores stay as they are.
class SignalGuard {
 public:
  // For a program without handlers of its own. Those of MPI's network libraries tidy up, and then end the process.
  static inline bool handlers_are_fatal = false;

  static bool ends_process(int signal, const struct sigaction& present, bool handler_too) {
    return present.sa_handler == SIG_DFL || (handler_too && present.sa_handler != SIG_IGN &&
                                             (signal == SIGHUP || signal == SIGINT || signal == SIGTERM));
  }

  explicit SignalGuard(std::string path) : path_(std::move(path)), outer_(doomed_.exchange(path_.c_str())) {
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ}) {
      struct sigaction present = {};
      if (sigaction(signal, nullptr, &present) != 0 || present.sa_handler == remove_and_end) continue;
      if (!ends_process(signal, present, handlers_are_fatal)) continue;
      before_.at(signal) = present;
      std::signal(signal, signal == SIGXFSZ ? SIG_IGN : remove_and_end);
      taken_.push_back(signal);
    }
  }

  ~SignalGuard() {
    for (const int signal : taken_) sigaction(signal, &before_[signal], nullptr);
    doomed_ = outer_;
  }

  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;

 private:
  static void remove_and_end(int signal) {
    if (const char* path = doomed_) unlink(path);
    sigaction(signal, &before_[signal], nullptr);
    std::raise(signal);
  }

  static inline std::atomic<const char*> doomed_ = nullptr;
  static inline std::array<struct sigaction, NSIG> before_ = {};
  std::string path_;
  const char* outer_;
  std::vector<int> taken_;
};

// While it lives, a signal with which users and batch systems end a job is only noted, so that work can be saved
// first. It takes effect when this ends.
class SignalDelay {
 public:
  SignalDelay() : was_fatal_(std::exchange(SignalGuard::handlers_are_fatal, false)) {
    for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) {
      struct sigaction present = {};
      sigaction(signal, nullptr, &present);
      if (!SignalGuard::ends_process(signal, present, was_fatal_)) continue;
      before_.emplace_back(signal, present);
      std::signal(signal, [](int number) { noted_ = number; });
    }
  }

  ~SignalDelay() {
    for (const auto& [signal, action] : before_) sigaction(signal, &action, nullptr);
    SignalGuard::handlers_are_fatal = was_fatal_;
    if (const int signal = noted_.exchange(0)) std::raise(signal);
  }

  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;

  // Whether any rank has had one. All then end by it. Collective.
  static bool any_came(MPI_Comm comm) {
    const auto signal = static_cast<int>(all_reduce(comm, noted_, MPI_MAX));
    if (signal != 0) noted_ = signal;
    return signal != 0;
  }

 private:
  static inline std::atomic<int> noted_ = 0;
  bool was_fatal_;
  std::vector<std::pair<int, struct sigaction>> before_;
};

}  // namespace kdslash
