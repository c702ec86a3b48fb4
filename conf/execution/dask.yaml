backend: dask
address: ${oc.env:DASK_SCHEDULER_ADDRESS}
