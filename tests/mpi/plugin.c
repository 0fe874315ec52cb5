#include <mpi.h>

int run(void);
void mpi_barrier_(const MPI_Fint *communicator, MPI_Fint *status);

/* A Fortran binding, which calls the C function as MPICH's does. */
void mpi_barrier_(const MPI_Fint *communicator, MPI_Fint *status)
{
    *status = MPI_Barrier(MPI_Comm_f2c(*communicator));
}

int run(void)
{
    MPI_Init(NULL, NULL);
    MPI_Fint world = MPI_Comm_c2f(MPI_COMM_WORLD), status = -1;
    mpi_barrier_(&world, &status);

    /* A call that fails must come back as it does without lanewise. */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int refused = MPI_Barrier(MPI_COMM_NULL);

    /* The longest list of arguments. */
    int sent = 42, got = 0;
    MPI_Status received;
    MPI_Sendrecv(&sent, 1, MPI_INT, 0, 7, &got, 1, MPI_INT, 0, 7, MPI_COMM_SELF, &received);
    MPI_Finalize();
    return status != MPI_SUCCESS || refused == MPI_SUCCESS || got != sent || received.MPI_TAG != 7;
}
