# shellcheck shell=sh
# Lets Open MPI start two ranks as any user, on any number of cores. Others ignore these.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

# On the simulator, shared memory is all that ranks need, and MPI must leave the driver alone.
if [ "${CAIRN_DRIVER:-}" = sim ]; then
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,ofi,openib,uct OMPI_MCA_oob_tcp_if_include=lo
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_opal_cuda_support=false
fi
