# shellcheck shell=sh
# Lets Open MPI run as root, and with more ranks than cores, without idle ranks or threads spinning.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
# An mpirun that ends removes this folder if it is empty, under the feet of one that starts.
OMPI_MCA_orte_top_session_dir=${TMPDIR:-/tmp}/ompi.tests.$(id -u)
export OMPI_MCA_orte_top_session_dir
mkdir -p "$OMPI_MCA_orte_top_session_dir/kept"
export OMP_WAIT_POLICY=passive
# For --enable-sanitizers: Open MPI itself leaks, in modules that are unloaded before the report.
export ASAN_OPTIONS="${ASAN_OPTIONS-detect_leaks=0}"
