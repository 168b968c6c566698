// The NCCL transport's own source, under another name and against the mock.
#include "halo/mock_nccl.hpp"

#define KDSLASH_NCCL "halo/mock_nccl.hpp"
#define make_nccl_sum make_mock_nccl_sum
#define make_nccl_transport make_mock_nccl_transport
#include "halo/transports/nccl.cpp"  // NOLINT(bugprone-suspicious-include)
