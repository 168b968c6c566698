#!/usr/bin/env bash
# Installs what is missing, builds, and runs `kdslash ARGS`. Without arguments it runs `kdslash bench` on the whole node.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# A rank for each GPU, or for each core. A back end with threads fills the node with one.
ranks_for_node() {
  local info gpus cores
  info=$("$program" info) || return
  gpus=$(sed -n 's/^GPUs in sight *//p' <<<"$info")
  cores=$(lscpu --parse=socket,core | grep -v '^#' | sort -u | wc -l)
  grep -q '^back end *Serial' <<<"$info" || cores=1
  echo "${gpus:-$((cores < $(nproc) ? cores : $(nproc)))}"
}

build_program </dev/null
program=$build/bin/kdslash
(($# == 0)) || exec "$program" "$@"

export OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}
# Under a launcher, this is one of its ranks already.
[[ -z ${OMPI_COMM_WORLD_SIZE:-}${PMI_RANK:-}${PMIX_RANK:-} ]] || exec "$program" bench
ranks=$(ranks_for_node)
((ranks > 1)) || exec "$program" bench
# Open MPI refuses root, as in a container, and more ranks than a batch system has given it slots.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
exec "$(cached MPIEXEC_EXECUTABLE)" "$(cached MPIEXEC_NUMPROC_FLAG)" "$ranks" "$program" bench
