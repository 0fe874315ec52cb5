#include "exec/check/order.h"

/* A fact's key is a block, a scope, and who of that block it is about: a thread, a warp or all. */
enum { WHO_WARPS = MAX_BLOCK_WARPS * WARP_LANES, WHO_ALL = WHO_WARPS + MAX_BLOCK_WARPS, WHO_BITS = 11 };

static uint64_t key_of(uint64_t block, Scope scope, uint32_t who)
{
    return (block << 1 | scope) << WHO_BITS | who;
}

void flags_clear(Flags *flags)
{
    VEC_EACH (flag, flags->all) {
        knowledge_drop(&flag->released);
        free(flag->attendance);
    }
    VEC_FREE(flags->all);
    map_free(&flags->positions);
    flags->positions = (Map){0};
    flags->any = false;
}

static void move_knowledge(Knowledge **into, Knowledge **from)
{
    knowledge_join(into, *from);
    knowledge_drop(from);
}

static void gather_lanes(WarpOrder *warp, LaneMask lanes, Knowledge **into)
{
    EACH_LANE (lane, warp->lanes_know ? lanes : 0) {
        move_knowledge(into, &warp->lane_knows[lane]);
        move_knowledge(into, &warp->lane_polled[lane]);
    }
    warp->lanes_know &= lanes != ALL_LANES;
}

static void forget(BlockOrder *order)
{
    for (WarpOrder *warp = order->warps; warp < order->warps + order->warp_count; warp++) {
        EACH_LANE (lane, warp->lanes_know ? ALL_LANES : 0) {
            knowledge_drop(&warp->lane_knows[lane]);
            knowledge_drop(&warp->lane_polled[lane]);
        }
        knowledge_drop(&warp->knows);
        free(warp->pairs);
        *warp = (WarpOrder){0};
    }
    knowledge_drop(&order->knows);
    for (size_t number = 0; number < BARRIERS; number++)
        knowledge_drop(&order->at_barrier[number]);
    flags_clear(&order->flags);
    memset(order->fenced, 0, sizeof order->fenced);
    memset(order->fenced_barrier, 0, sizeof order->fenced_barrier);
}

void order_begin(BlockOrder *order, uint64_t block, uint32_t threads)
{
    if (order->eventful)
        forget(order);
    for (WarpOrder *warp = order->warps; warp < order->warps + order->warp_count; warp++) {
        warp->synced = warp->met = warp->accessed = 0;
        warp->echoed = false;
    }
    order->block = block;
    order->past += order->now;
    order->now = order->barrier = 1;
    order->ticket_count = 0;
    order->eventful = order->echoed = false;
    order->threads = threads;
    order->warp_count = (threads + WARP_LANES - 1) / WARP_LANES;
}

void order_free(BlockOrder *order)
{
    forget(order);
}

/* A strong access that follows a fence has the fence's time, and is what handed the fact on. */
static bool covers(const Knowledge *knowledge, Moment earlier, Scope scope)
{
    const uint32_t whos[] = {WHO_ALL, WHO_WARPS + earlier.thread / WARP_LANES, earlier.thread};
    for (size_t i = 0; knowledge && i < COUNT_OF(whos); i++) {
        const uint64_t time = knowledge_time(knowledge, key_of(earlier.block, scope, whos[i]));
        if (earlier.time < time + earlier.strong && time)
            return true;
    }
    return false;
}

static bool is_known(const BlockOrder *order, const Knowledge *knowledge, Moment earlier)
{
    return covers(knowledge, earlier, SCOPE_DEVICE) ||
           (earlier.block == order->block && covers(knowledge, earlier, SCOPE_BLOCK));
}

bool order_precedes_plain_read(const BlockOrder *order, Moment earlier, uint32_t thread)
{
    const WarpOrder *warp = &order->warps[thread / WARP_LANES];
    const bool same_block = earlier.block == order->block;
    if (same_block && (earlier.thread == thread || earlier.time < MAX_OF(order->barrier, warp->floor)))
        return true;
    if (same_block && earlier.time < warp->horizons[earlier.thread / WARP_LANES])
        return true;
    if (same_block && earlier.thread / WARP_LANES == thread / WARP_LANES &&
        (earlier.time < warp->synced ||
         (warp->pairs && earlier.time < warp->pairs[thread % WARP_LANES][earlier.thread % WARP_LANES])))
        return true;
    const Knowledge *sources[] = {order->knows, warp->knows, warp->lane_knows[thread % WARP_LANES]};
    for (size_t i = 0; order->eventful && i < COUNT_OF(sources); i++)
        if (is_known(order, sources[i], earlier))
            return true;
    return false;
}

bool order_precedes(const BlockOrder *order, Moment earlier, uint32_t thread)
{
    return order_precedes_plain_read(order, earlier, thread) ||
           is_known(order, order->warps[thread / WARP_LANES].lane_polled[thread % WARP_LANES], earlier);
}

bool order_holds_ticket(const BlockOrder *order, uint64_t address)
{
    for (uint32_t i = 0; i < MIN_OF(order->ticket_count, (uint32_t)RECENT_TICKETS); i++)
        if (order->tickets[i] == address)
            return true;
    return false;
}

/* A fence by any thread ahead of a barrier lets any thread release the block's work after it. The memory model asks
 * for the fence after the barrier, but GPUs honour both, and programs rely on that. */
void order_barrier(BlockOrder *order)
{
    order->now++;
    for (Scope scope = 0; scope < SCOPE_COUNT; scope++)
        if (order->fenced[scope] > order->barrier)
            order->fenced_barrier[scope] = order->now;
    order->barrier = order->now;
    for (WarpOrder *warp = order->warps; order->eventful && warp < order->warps + order->warp_count; warp++) {
        gather_lanes(warp, ALL_LANES, &order->knows);
        move_knowledge(&order->knows, &warp->knows);
    }
}

void order_arrive(BlockOrder *order, uint32_t number, uint32_t warps)
{
    order->eventful = true;
    EACH_WARP (warp, warps) {
        order_meet(order, warp, ALL_LANES, ALL_LANES);
        const Scope scope = order->warps[warp].fenced[SCOPE_DEVICE] > order->barrier ? SCOPE_DEVICE : SCOPE_BLOCK;
        knowledge_add(&order->at_barrier[number], key_of(order->block, scope, WHO_WARPS + warp), order->now);
        knowledge_join(&order->at_barrier[number], order->warps[warp].knows);
    }
}

static void widen_horizons(const BlockOrder *order, WarpOrder *own)
{
    for (uint32_t warp = 0; warp < order->warp_count; warp++) {
        const uint64_t time = knowledge_time(own->knows, key_of(order->block, SCOPE_BLOCK, WHO_WARPS + warp));
        own->horizons[warp] = MAX_OF(own->horizons[warp], time);
    }
}

void order_leave(BlockOrder *order, uint32_t number, uint32_t warps)
{
    EACH_WARP (warp, warps) {
        knowledge_join(&order->warps[warp].knows, order->at_barrier[number]);
        widen_horizons(order, &order->warps[warp]);
    }
}

static void meet_partly(WarpOrder *warp, LaneMask lanes, uint64_t now)
{
    if (!warp->pairs)
        warp->pairs = alloc_zeroed(WARP_LANES, sizeof *warp->pairs);
    uint64_t known[WARP_LANES];
    EACH_LANE (other, lanes)
        known[other] = now;
    EACH_LANE (other, ~lanes) {
        known[other] = 0;
        EACH_LANE (lane, lanes)
            known[other] = MAX_OF(known[other], warp->pairs[lane][other]);
    }
    Knowledge *pooled = NULL;
    gather_lanes(warp, lanes, &pooled);
    EACH_LANE (lane, lanes) {
        memcpy(warp->pairs[lane], known, sizeof known);
        knowledge_join(&warp->lane_knows[lane], pooled);
    }
    knowledge_drop(&pooled);
}

void order_meet(BlockOrder *order, uint32_t warp, LaneMask lanes, LaneMask live)
{
    WarpOrder *own = &order->warps[warp];
    own->met = ++order->now;
    if (live & ~lanes) {
        order->eventful = true;
        meet_partly(own, lanes, order->now);
        return;
    }
    own->synced = order->now;
    gather_lanes(own, ALL_LANES, &own->knows);
}

void order_fence(BlockOrder *order, uint32_t warp, LaneMask lanes, LaneMask live, Scope scope)
{
    WarpOrder *own = &order->warps[warp];
    order->eventful = true;
    order->now++;
    EACH_LANE (lane, own->lanes_know ? lanes : 0)
        move_knowledge(&own->lane_knows[lane], &own->lane_polled[lane]);
    for (Scope within = 0; within <= scope; within++) {
        order->fenced[within] = own->fenced[within] = order->now;
        if (lanes == live && lane_count(lanes) > 1)
            own->all_fenced[within] = order->now;
        EACH_LANE (lane, lanes)
            own->lane_fenced[within][lane] = order->now;
    }
}

bool order_just_fenced(const BlockOrder *order, uint32_t thread)
{
    const WarpOrder *warp = &order->warps[thread / WARP_LANES];
    return warp->lane_fenced[SCOPE_BLOCK][thread % WARP_LANES] > MAX_OF(order->barrier, warp->met);
}

/* Adds what a thread's fences of one scope have covered. Returns whether there were any. */
static bool add_fenced(const BlockOrder *order, uint32_t thread, Scope scope, Knowledge **released)
{
    const WarpOrder *warp = &order->warps[thread / WARP_LANES];
    const uint64_t own = warp->lane_fenced[scope][thread % WARP_LANES];
    const bool lately = warp->fenced[scope] > order->barrier && (own > order->barrier || warp->met > order->barrier);
    const uint64_t all = lately ? order->barrier : order->fenced_barrier[scope];
    if (!all)
        return false;
    if (all > 1)
        knowledge_add(released, key_of(order->block, scope, WHO_ALL), all);
    const uint64_t whole_warp = MAX_OF(warp->met, warp->all_fenced[scope]);
    if (lately && whole_warp > all)
        knowledge_add(released, key_of(order->block, scope, WHO_WARPS + thread / WARP_LANES), whole_warp);
    if (lately && own > MAX_OF(whole_warp, all))
        knowledge_add(released, key_of(order->block, scope, thread), own);
    return true;
}

static Flag *flag_at(Flags *flags, uint64_t address)
{
    uint64_t *position = map_entry(&flags->positions, &address, sizeof address);
    if (!*position) {
        VEC_PUSH(flags->all, (Flag){0});
        *position = flags->all.count;
    }
    return &flags->all.items[*position - 1];
}

/* For a warp whose lanes have all fenced at once. */
static void attend(BlockOrder *order, Flag *flag, const Signal *signal)
{
    Attendance *attendance = flag->attendance =
        flag->attendance ? flag->attendance : alloc_zeroed(1, sizeof *attendance);
    const uint32_t threads = MIN_OF(order->threads - signal->warp * WARP_LANES, (uint32_t)WARP_LANES);
    attendance->since[signal->warp] =
        lane_count(signal->lanes) == threads ? order->warps[signal->warp].fenced[SCOPE_BLOCK] : 0;
    for (uint32_t warp = order->warp_count; warp--;)
        if (attendance->since[warp] <= order->warps[warp].accessed)
            return;
    *attendance = (Attendance){.complete = ++order->now};
}

bool order_release(BlockOrder *order, const Signal *signal)
{
    Flags *flags = signal->flags;
    const WarpOrder *own = &order->warps[signal->warp];
    if (!order->fenced_barrier[SCOPE_BLOCK] && own->fenced[SCOPE_BLOCK] <= order->barrier)
        return false;
    const bool beyond_device = order->fenced[SCOPE_BLOCK] > order->fenced[SCOPE_DEVICE];
    const bool in_step = signal->is_unanimous && own->all_fenced[SCOPE_BLOCK] == own->fenced[SCOPE_BLOCK] &&
                         own->all_fenced[SCOPE_DEVICE] == own->fenced[SCOPE_DEVICE];
    pthread_mutex_lock(&flags->lock);
    uint64_t told = UINT64_MAX; /* the last address that got what the whole warp knows */
    EACH_LANE (lane, in_step && !own->lanes_know ? signal->lanes & -signal->lanes : signal->lanes) {
        Knowledge **released = &flag_at(flags, signal->addresses[lane])->released;
        const uint32_t thread = signal->warp * WARP_LANES + lane;
        bool fenced = add_fenced(order, thread, SCOPE_DEVICE, released);
        if (!fenced || beyond_device)
            fenced |= add_fenced(order, thread, SCOPE_BLOCK, released);
        if (!fenced)
            continue;
        if (told != signal->addresses[lane]) {
            knowledge_join(released, order->knows);
            knowledge_join(released, own->knows);
        }
        told = signal->addresses[lane];
        knowledge_join(released, own->lane_knows[lane]);
        knowledge_join(released, own->lane_polled[lane]);
    }
    if (in_step && flags == &order->flags)
        attend(order, flag_at(flags, signal->addresses[first_lane(signal->lanes)]), signal);
    flags->any = true;
    pthread_mutex_unlock(&flags->lock);
    return true;
}

static bool learns_as_one(const Signal *signal)
{
    return signal->is_unanimous && !signal->is_volatile_shared;
}

static void learn(BlockOrder *order, const Signal *signal, uint32_t lane, const Flag *flag)
{
    WarpOrder *own = &order->warps[signal->warp];
    order->eventful = true;
    if (learns_as_one(signal)) {
        knowledge_join(&own->knows, flag->released);
        if (signal->flags == &order->flags)
            widen_horizons(order, own);
        own->floor = MAX_OF(own->floor, flag->attendance ? flag->attendance->complete : 0);
        return;
    }
    knowledge_join(&(signal->is_volatile_shared ? own->lane_polled : own->lane_knows)[lane], flag->released);
    own->lanes_know = true;
}

void order_acquire(BlockOrder *order, const Signal *signal)
{
    Flags *flags = signal->flags;
    const uint64_t first = signal->addresses[first_lane(signal->lanes)];
    if (flags != &order->flags && !order_holds_ticket(order, first))
        order->tickets[order->ticket_count++ % RECENT_TICKETS] = first;
    if (!flags->any)
        return;
    pthread_mutex_lock(&flags->lock);
    EACH_LANE (lane, learns_as_one(signal) ? signal->lanes & -signal->lanes : signal->lanes) {
        const uint64_t *position = map_find(&flags->positions, &signal->addresses[lane], sizeof first);
        if (position)
            learn(order, signal, lane, &flags->all.items[*position - 1]);
    }
    pthread_mutex_unlock(&flags->lock);
}

uint64_t order_floor(const BlockOrder *order, uint32_t first_warp, uint32_t warps)
{
    uint64_t floor = order->flags.any ? UINT64_MAX : 0;
    EACH_WARP (warp, floor ? warps : 0)
        floor = MIN_OF(floor, order->warps[first_warp + warp].floor);
    return MAX_OF(floor, order->barrier);
}

bool order_is_level(const BlockOrder *order)
{
    const uint64_t floor = order->warps[order->warp_count - 1].floor;
    for (const WarpOrder *warp = order->warps; warp < order->warps + order->warp_count; warp++)
        if (warp->floor <= order->barrier || warp->floor != floor || warp->accessed >= floor)
            return false;
    return true;
}
