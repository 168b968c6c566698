#include "core/collective.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "core/message.hpp"

namespace kdslash {

std::vector<std::string> all_gather(MPI_Comm comm, const std::string& text) {
  const int ranks = ranks_in(comm);
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(ranks);
  watched(MPI_Allgather, &length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm);
  std::vector<int> starts(ranks + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string joined(starts.back(), ' ');
  watched(MPI_Allgatherv, text.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR, comm);
  std::vector<std::string> texts(ranks);
  for (int rank = 0; rank < ranks; ++rank) texts[rank] = joined.substr(starts[rank], lengths[rank]);
  return texts;
}

std::vector<int> ranks_where(MPI_Comm comm, bool holds) {
  if (all_reduce(comm, holds ? 1 : 0, MPI_MAX) == 0) return {};
  std::vector<int> ranks(ranks_in(comm), holds ? rank_in(comm) : -1);
  watched(MPI_Allgather, MPI_IN_PLACE, 0, MPI_INT, ranks.data(), 1, MPI_INT, comm);
  std::erase(ranks, -1);
  return ranks;
}

void broadcast_text(MPI_Comm comm, int root, std::string& text) {
  int length = static_cast<int>(text.size());
  watched(MPI_Bcast, &length, 1, MPI_INT, root, comm);
  text.resize(length);
  watched(MPI_Bcast, text.data(), length, MPI_CHAR, root, comm);
}

void agree(MPI_Comm comm, const std::string& prefix, const std::function<void()>& step) {
  int failed = INT_MAX;
  std::string message;
  try {
    step();
  } catch (const std::exception& error) {
    const auto* setting = dynamic_cast<const BadSetting*>(&error);
    failed = rank_in(comm);
    message = prefix + (setting != nullptr ? setting->marked() : error.what());
  }
  watched(MPI_Allreduce, MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, comm);
  if (failed == INT_MAX) return;
  broadcast_text(comm, failed, message);
  throw BadSetting(failed == 0 ? message : concat(message, " (on rank ", failed, ")"));
}

void require_same(MPI_Comm comm, const std::vector<std::string>& settings) {
  if (ranks_in(comm) == 1) return;
  const std::string own = join(settings, "\n") + '\n';
  std::string first = own;
  broadcast_text(comm, 0, first);
  agree(comm, "the ranks must pass the same values, but ", [&] {
    if (own == first) return;
    const std::size_t common = std::ranges::mismatch(own, first).in1 - own.begin();
    const std::size_t start = own.substr(0, common).rfind('\n') + 1;
    const auto entry = [&](const std::string& text) {
      return start < text.size() ? in_quotes(text.substr(start, text.find('\n', start) - start)) : "nothing";
    };
    throw Error(concat("where rank 0 has ", entry(first), ", another has ", entry(own)));
  });
}

std::shared_ptr<MPI_Comm> own_communicator() {
  return {new MPI_Comm(MPI_COMM_NULL), [](MPI_Comm* comm) {
            if (!mpi_is(MPI_Finalized) && !is_forked_child) MPI_Comm_free(comm);
            delete comm;
          }};
}

std::shared_ptr<MPI_Comm> node_of(MPI_Comm comm) {
  auto node = own_communicator();
  watched(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.get());
  return node;
}

std::vector<int> translate_ranks(MPI_Comm from, const std::vector<int>& ranks, MPI_Comm to) {
  std::array<MPI_Group, 2> groups = {};
  MPI_Comm_group(from, &groups[0]);
  MPI_Comm_group(to, &groups[1]);
  std::vector<int> translated(ranks.size());
  MPI_Group_translate_ranks(groups[0], static_cast<int>(ranks.size()), ranks.data(), groups[1], translated.data());
  for (MPI_Group& group : groups) MPI_Group_free(&group);
  return translated;
}

std::vector<int> world_ranks_of(MPI_Comm comm) {
  std::vector<int> ranks(ranks_in(comm));
  std::iota(ranks.begin(), ranks.end(), 0);
  return translate_ranks(comm, ranks, MPI_COMM_WORLD);
}

}  // namespace kdslash
