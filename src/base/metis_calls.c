#include "base/metis_calls.h"
#include "base/process_state.h"
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* METIS recurses only on the levels of a bisection, with small frames. */
enum { STACK_BYTES = 1 << 20 };

typedef struct {
  int status;
  idx_t numbers[]; /* two for each vertex */
} Answer;

typedef struct Call {
  int (*run)(struct Call *);
  BJDMetisGraph graph;
  idx_t partCount;
  real_t *shares;
  Answer *answer;
} Call;

static int Partition(Call *call)
{
  BJDMetisGraph *graph = &call->graph;
  idx_t constraints = 1, cut;

  return METIS_PartGraphKway(&graph->vertices, &constraints, graph->offsets, graph->neighbours,
                             graph->vertexWeights, NULL, graph->edgeWeights, &call->partCount,
                             call->shares, NULL, NULL, &cut, call->answer->numbers);
}

static int Separate(Call *call)
{
  BJDMetisGraph *graph = &call->graph;
  idx_t size;

  return METIS_ComputeVertexSeparator(&graph->vertices, graph->offsets, graph->neighbours,
                                      graph->vertexWeights, NULL, &size, call->answer->numbers);
}

static int Order(Call *call)
{
  BJDMetisGraph *graph = &call->graph;
  idx_t *numbers = call->answer->numbers;

  return METIS_NodeND(&graph->vertices, graph->offsets, graph->neighbours, graph->vertexWeights,
                      NULL, numbers, numbers + graph->vertices);
}

static int RunChild(void *context)
{
  Call *call = context;

  if (!prctl(PR_SET_PDEATHSIG, SIGKILL)) call->answer->status = call->run(call);
  return 0;
}

/* All threads of a process have the same handlers, and METIS's crashes in any thread but the one
   that called it. So METIS runs in a child that shares the memory and has its own handlers, as the
   one of posix_spawn() does. It borrows this thread's local storage, which is why the thread sleeps
   until it ends. It sends no SIGCHLD, and takes only SIGABRT, METIS's way out when memory is short.
   The calls on signals fail only for one that does not exist. */
static void *LendThread(void *call)
{
  _Alignas(64) char stack[STACK_BYTES];
  sigset_t blocked;

  (void)sigfillset(&blocked);
  (void)sigdelset(&blocked, SIGABRT);
  (void)pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  const pid_t child = clone(RunChild, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, call);
  if (child > 0) (void)waitpid(child, NULL, (int)__WALL); /* the answer tells how it ended */
  return NULL;
}

/* The answer is in a shared mapping since Valgrind and QEMU give such a child a copy of the rest.
   This thread stays free to take signals. */
static int Run(Call call, idx_t first[], idx_t second[])
{
  const size_t vertices = (size_t)call.graph.vertices, each = vertices * sizeof(idx_t);
  const size_t bytes = sizeof(Answer) + 2 * each;
  BJDProcessState state;
  pthread_attr_t attributes;
  pthread_t thread;

  call.answer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (call.answer == MAP_FAILED) return METIS_ERROR_MEMORY;
  call.answer->status = METIS_ERROR_MEMORY; /* stays if there is no room for the thread or child */
  BJDProcessStateSave(&state);
  if (!pthread_attr_init(&attributes)) {
    if (!pthread_attr_setstacksize(&attributes, 4 * STACK_BYTES) &&
        !pthread_create(&thread, &attributes, LendThread, &call))
      (void)pthread_join(thread, NULL);
    (void)pthread_attr_destroy(&attributes);
  }
  BJDProcessStateRestore(&state);
  const int status = call.answer->status;
  if (status == METIS_OK) memcpy(first, call.answer->numbers, each);
  if (status == METIS_OK && second) memcpy(second, call.answer->numbers + vertices, each);
  return munmap(call.answer, bytes) ? METIS_ERROR : status;
}

int BJDMetisPartition(BJDMetisGraph graph, idx_t partCount, real_t shares[], idx_t parts[])
{
  return Run((Call){.run = Partition, .graph = graph, .partCount = partCount, .shares = shares},
             parts, NULL);
}

int BJDMetisSeparate(BJDMetisGraph graph, idx_t sides[])
{
  return Run((Call){.run = Separate, .graph = graph}, sides, NULL);
}

int BJDMetisOrder(BJDMetisGraph graph, idx_t order[], idx_t place[])
{
  return Run((Call){.run = Order, .graph = graph}, order, place);
}
