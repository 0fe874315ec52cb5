/* Graphs. A launch puts a graph's nodes into one stream, in an order that keeps their dependencies. On the modelled
 * clock, independent nodes overlap. */
#pragma once

#include "runtime/stream.h"

/* What a node does. It owns its task and its children. */
typedef struct Content {
    enum cudaGraphNodeType type;
    Task task;
    Event *event;
    VEC(Graph *) children; /* one for a child graph; the bodies of a conditional node */
    enum cudaGraphConditionalNodeType conditional_type;
    const uint32_t *condition;
} Content;

/* The value that a condition has at the start of each launch. */
typedef struct Preset {
    uint32_t *condition, value;
} Preset;

struct CUgraphNode_st {
    Graph *graph;
    uint64_t id, original_id; /* the second is that of the node that it was cloned from */
    Content content;
    Nodes dependencies;
    bool disabled;
    void **arguments; /* pointers into a launch's parameters, for the program to read */
    uint64_t visit;
    Work *work; /* a reference, while its graph is being launched */
};

struct CUgraph_st {
    Nodes nodes;
    VEC(Preset) presets;
    bool is_child; /* a node owns it */
};

struct CUgraphExec_st {
    Graph *graph; /* its own clone */
    unsigned long long flags;
    Work *last_launch;
};

/* The content of the node that captures a task, which it takes over. */
Content content_of_task(const Task *task);
/* Takes the graph over. */
void content_add_child(Content *content, Graph *child);
Content content_clone(const Content *content);
void content_free(Content *content);

Graph *graph_create(void);
Graph *graph_clone(const Graph *graph);
void graph_destroy(Graph *graph);
/* Takes the content over. */
Node *graph_add(Graph *graph, Node *const *dependencies, size_t count, const Content *content);
void graph_remove(Node *node);
/* Within its graph's nodes. */
size_t node_position(const Node *node);
/* Looks in child graphs too. */
Node *graph_find_clone(const Graph *clone, const Node *original);

bool nodes_contain(const Nodes *nodes, const Node *node);
/* Adds those that are not there yet. */
void nodes_merge(Nodes *nodes, Node *const *more, size_t count);
/* Appends to `order` the nodes and all they depend on, dependencies first. False if there is a cycle. */
bool nodes_sort(const Nodes *nodes, Nodes *order);

cudaError_t graph_instantiate(const Graph *graph, unsigned long long flags, GraphExec **executable);
void graph_exec_destroy(GraphExec *executable);
cudaError_t graph_exec_launch(GraphExec *executable, Stream *stream);
/* Takes over the contents of a graph of the same shape, or says what differs. */
enum cudaGraphExecUpdateResult graph_exec_update(GraphExec *executable, const Graph *graph, Node **culprit);

/* The contents of the nodes that give out memory and take it back. */
cudaError_t content_of_allocation(Gpu *gpu, size_t size, Content *content);
Content content_of_freeing(struct Allocation *allocation);
Pool *graph_pool(Gpu *gpu);
