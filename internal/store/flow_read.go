package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

var (
	flowHeadsScript = readScript("flow_heads")
	flowTasksScript = readScript("flow_tasks")
)

var errFlowDamaged = errors.New("its stored state is damaged")

func parseFlowPart(stored string, into any) error {
	if err := json.Unmarshal([]byte(stored), into); err != nil {
		return fmt.Errorf("%w: %w", errFlowDamaged, err)
	}
	return nil
}

// readFlow returns a flow's head, which is zero if it is gone, and some fields.
func (q *Queue) readFlow(ctx context.Context, id string, fields ...string) (head FlowHead, values []string, err error) {
	command := args{"hmget", q.flowKey(id), "flow"}
	for _, field := range fields {
		command = append(command, field)
	}
	if values, err = q.store.strings(ctx, command...); err != nil {
		return head, nil, err
	}
	// A flow that cannot be read must not hold up the letters of others.
	if values[0] != "" && parseFlowPart(values[0], &head) != nil {
		head = FlowHead{}
	}
	head.ID = id
	return head, values[1:], nil
}

func (s *Store) flowFields(ctx context.Context, f Flow, fields ...string) (FlowHead, []string, error) {
	head, values, err := s.Queue(f.Home).readFlow(ctx, f.ID, fields...)
	if err == nil && head.Life != f.Life {
		err = ErrNoFlow
	}
	return head, values, err
}

// FindFlow returns the flow that has the given id in this queue, or ErrNoFlow.
func (q *Queue) FindFlow(ctx context.Context, id string) (Flow, error) {
	heads, err := q.flowHeads(ctx, []string{id})
	if err != nil || len(heads) == 0 {
		return Flow{}, cmp.Or(err, ErrNoFlow)
	}
	return Flow{Home: q.name, ID: id, Life: heads[0].Life}, nil
}

// flowHeads reads a batch of flows, and leaves out those gone or damaged.
func (q *Queue) flowHeads(ctx context.Context, ids []string) ([]FlowHead, error) {
	c := q.newCall(flowHeadsScript, args{}.add("count", len(ids)))
	c.extra = q.flowKeys(ids...)
	r, err := q.run(ctx, c, nil)
	var heads []FlowHead
	for i, stored := range r.items {
		head := FlowHead{ID: ids[i]}
		if parseFlowPart(stored, &head) == nil && head.State != flowRefused {
			heads = append(heads, head)
		}
	}
	return heads, q.store.explain(err)
}

// Flows returns the queue's live flows, newest first, or else its ended ones,
// those that expire last first.
func (q *Queue) Flows(ctx context.Context, ended bool) iter.Seq2[FlowHead, error] {
	return func(yield func(FlowHead, error) bool) {
		for ids, err := range q.flowIDs(ctx, ended) {
			var heads []FlowHead
			if err == nil {
				heads, err = q.flowHeads(ctx, ids)
			}
			if err != nil {
				yield(FlowHead{}, err)
				return
			}
			for _, head := range heads {
				if (head.State != "") == ended && !yield(head, nil) {
					return
				}
			}
		}
	}
}

// flowIDs pages by score, so that flows which come and go shift nothing.
func (q *Queue) flowIDs(ctx context.Context, ended bool) iter.Seq2[[]string, error] {
	key, lowest := q.key("flows"), int64(0)
	if ended {
		key, lowest = q.key("flows:ended"), q.store.Now()
	}
	return func(yield func([]string, error) bool) {
		highest, tied := "+inf", map[string]bool{}
		for {
			limit := eventBatch + len(tied)
			var entries []redis.Z
			err := q.store.ask(ctx, func() (err error) {
				page := &redis.ZRangeBy{Max: highest, Min: strconv.FormatInt(lowest, 10), Count: int64(limit)}
				entries, err = q.store.client.ZRevRangeByScoreWithScores(ctx, key, page).Result()
				return err
			})
			var ids []string
			for _, entry := range entries {
				id, _ := entry.Member.(string)
				if at := strconv.FormatInt(int64(entry.Score), 10); at != highest {
					highest, tied = at, map[string]bool{}
				}
				if !tied[id] {
					tied[id], ids = true, append(ids, id)
				}
			}
			if !yield(ids, err) || len(entries) < limit {
				return
			}
		}
	}
}

// awaitHead returns a flow's head once the flow has ended or reached says so.
func (q *Queue) awaitHead(ctx context.Context, f Flow, reached func(FlowHead) bool) (head FlowHead, err error) {
	err = q.watch(ctx, "f"+f.ID, func() (sight, error) {
		var err error
		if head, _, err = q.store.flowFields(ctx, f); err != nil || head.State != "" || reached(head) {
			return over, err
		}
		return announced, nil
	})
	return head, err
}

// AwaitFlow returns once a flow has ended or has a dead task.
func (s *Store) AwaitFlow(ctx context.Context, f Flow) error {
	for {
		head, err := s.Queue(f.Home).awaitHead(ctx, f, func(h FlowHead) bool { return h.Dead > 0 })
		if err != nil || head.State != "" {
			return err
		}
		// The news of a replay may be on its way.
		for queue := range head.Queues {
			if err := s.Queue(queue).CatchUp(ctx); err != nil {
				return err
			}
		}
		if head, _, err = s.flowFields(ctx, f); err != nil || head.Dead > 0 {
			return err
		}
	}
}

// FlowGraph returns what a flow's plan gave as its Graph.
func (s *Store) FlowGraph(ctx context.Context, f Flow, into any) error {
	_, values, err := s.flowFields(ctx, f, "graph")
	if err != nil {
		return err
	}
	return parseFlowPart(values[0], into)
}

// ErrNoStep means that a flow has no step of that name.
var ErrNoStep = errors.New("no such step")

// FlowNodes reads a flow's head and some of its steps, at one instant. Results
// that lie apart are left for FlowValues.
func (s *Store) FlowNodes(ctx context.Context, f Flow, steps ...string) (FlowHead, []FlowNode, error) {
	fields := make([]string, 0, 2*len(steps))
	for _, step := range steps {
		fields = append(fields, "n:"+step, "v:"+step)
	}
	head, values, err := s.flowFields(ctx, f, fields...)
	if err != nil {
		return head, nil, err
	}
	nodes := make([]FlowNode, len(steps))
	for i, step := range steps {
		if values[2*i] == "" {
			return head, nil, fmt.Errorf("%w: %q", ErrNoStep, step)
		}
		if err := parseFlowPart(values[2*i], &nodes[i]); err != nil {
			return head, nil, err
		}
		nodes[i].Result = Value(values[2*i+1])
	}
	return head, nodes, nil
}

// FlowValues replaces the values that lie apart with their bytes.
func (s *Store) FlowValues(ctx context.Context, f Flow, values []Value) error {
	var apart []*Value
	for i := range values {
		if values[i].Apart() {
			apart = append(apart, &values[i])
		}
	}
	for batch := range Batches(apart, (*Value).Size) {
		fields := make([]string, len(batch))
		for i, v := range batch {
			fields[i] = "a:" + string((*v)[1:1+refLength])
		}
		_, stored, err := s.flowFields(ctx, f, fields...)
		if err != nil {
			return err
		}
		for i, v := range batch {
			if *v = Value(stored[i]); *v == "" {
				return fmt.Errorf("%w: a result is missing", errFlowDamaged)
			}
		}
	}
	return nil
}

// ChildResults returns the results of a step's children, in the order in which
// the children were made.
func (s *Store) ChildResults(ctx context.Context, f Flow, step string, node FlowNode) ([]Value, error) {
	type entry struct {
		ref   string
		value Value
	}
	entries, fields := make([]entry, 0, node.Joined), make([]string, node.Packs)
	for i := range fields {
		fields[i] = "c:" + step + "\n" + strconv.Itoa(i+1)
	}
	for batch := range slices.Chunk(fields, BatchBytes/(packLimit+inlineLimit)) {
		_, packs, err := s.flowFields(ctx, f, batch...)
		if err != nil {
			return nil, err
		}
		for _, pack := range packs {
			for len(pack) > refLength {
				size, width := binary.Uvarint([]byte(pack[refLength:min(len(pack), refLength+2)]))
				start := refLength + width
				if width <= 0 || size > uint64(len(pack)-start) {
					break
				}
				end := start + int(size)
				entries, pack = append(entries, entry{pack[:refLength], Value(pack[start:end])}), pack[end:]
			}
		}
	}
	if len(entries) != node.Joined {
		return nil, fmt.Errorf("%w: step %q has %d results for %d children", errFlowDamaged, step, len(entries), node.Joined)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.ref, b.ref) })
	values := make([]Value, len(entries))
	for i, e := range entries {
		values[i] = e.value
	}
	return values, s.FlowValues(ctx, f, values)
}

// StepTasks returns those of refs that are stored, by ref. A running one shows as
// ready, and none is filled.
func (q *Queue) StepTasks(ctx context.Context, refs []string) (map[string]Found, error) {
	tasks := map[string]Found{}
	for batch := range slices.Chunk(refs, BatchSize) {
		r, err := q.read(ctx, flowTasksScript, args{}.texts("refs", batch))
		if err != nil {
			return nil, err
		}
		for i, ref := range batch {
			if r.items[2*i] != "" {
				found := Found{Record: new(Record), Queue: q.name, State: r.items[2*i+1]}
				found.decode(ref, r.items[2*i])
				tasks[ref] = found
			}
		}
	}
	return tasks, nil
}
