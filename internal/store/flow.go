package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A flow is one hash in its home queue, which gets a TTL when the flow has ended:
//
//	flow              its FlowHead
//	graph             what package flow shows of it
//	n:<step>          the step's FlowNode
//	e:<step>          the FlowEdges that leave the step
//	v:<step>          the step's result
//	c:<step>\n<n>     the n'th pack of its children's results; see appendPacked
//	a:<ref>           a result too large to go with an outcome
//	p:<piece>         a batch of tasks on its way into a queue
//	r:<life>:<piece>  that queue and the batch's refs, for a cancel
//
// The home queue also has three sorted sets: its live flows by start, its ended
// ones by expiry, and approvals by deadline. Only calls about flows declare them.

var (
	flowEventsScript = writeScript("flow_events")
	flowStageScript  = writeScript("flow_stage")
)

// Errors about flows. Package flow exports and documents them.
var (
	ErrNoFlow    = errors.New("no such flow")
	ErrFlowEnded = errors.New("the flow has ended")
	ErrAnswered  = errors.New("the approval has its answer already")
)

// Flow names one flow. Life is a ref, which tells it from an earlier flow with
// the same id.
type Flow struct{ Home, ID, Life string }

// Address says which step of which flow a task is, or is a child of.
type Address string

// Address returns that of a step, or of its children. The step "" is the flow.
func (f Flow) Address(step string, children bool) Address {
	role, id := " s", f.ID
	if children {
		role = " c"
	}
	if id == f.Life {
		id = ""
	}
	return Address(f.Life + role + step + "\n" + f.Home + "\n" + id)
}

// Parse returns the parts of an address.
func (a Address) Parse() (f Flow, step string, child bool) {
	if len(a) < refLength+2 {
		return f, "", false
	}
	step, rest, _ := strings.Cut(string(a[refLength+2:]), "\n")
	f.Life = string(a[:refLength])
	f.Home, f.ID, _ = strings.Cut(rest, "\n")
	f.ID = cmp.Or(f.ID, f.Life)
	return f, step, a[refLength+1] == 'c'
}

// FlowHead is the state of a whole flow. Times are milliseconds on Redis's clock.
type FlowHead struct {
	ID   string `json:"-"`
	Life string `json:"life"`
	Name string `json:"name"`
	// State is empty until it ends. One that is "refused" never started, since a
	// queue turned one of its tasks away, and users do not see it.
	State string `json:"state,omitzero"`
	Why   string `json:"why,omitzero"`
	// Total counts its steps, Left those not finished, Dead its dead tasks, and
	// Unplaced the batches of tasks that it waits for before it starts.
	Total    int `json:"total"`
	Left     int `json:"left"`
	Dead     int `json:"dead,omitzero"`
	Unplaced int `json:"unplaced"`
	// Asking has its open approvals, and Queues those that may have its tasks.
	Asking  map[string]bool `json:"asking,omitempty"`
	Queues  map[string]bool `json:"queues,omitempty"`
	Started int64           `json:"started,omitzero"`
	Ended   int64           `json:"ended,omitzero"`
	Retain  int64           `json:"retain"`
}

const flowRefused = "refused"

// FlowNode is the state of one step.
type FlowNode struct {
	// Ref is its task, which an approval lacks, and Queue that task's, if it is
	// not the home. Delay, Due and Ordered apply from its release.
	Ref     string `json:"ref,omitzero"`
	Queue   string `json:"queue,omitzero"`
	Delay   int64  `json:"delay,omitzero"`
	Due     int64  `json:"due,omitzero"`
	Ordered bool   `json:"ordered,omitzero"`

	// Timeout is an approval's, and Caught is set if a step takes its rejection.
	Timeout  int64  `json:"timeout,omitzero"`
	Caught   bool   `json:"caught,omitzero"`
	Deadline int64  `json:"deadline,omitzero"`
	Answer   string `json:"answer,omitzero"`

	// Waits counts the edges to it that have not been followed.
	Waits int `json:"waits"`
	// State is empty until its release, and then NodeLive or as package flow names it.
	State    string `json:"state,omitzero"`
	Released int64  `json:"released,omitzero"`
	Ended    int64  `json:"ended,omitzero"`

	// Children counts those that it added, Joined those done and Dead those dead.
	Children int `json:"children,omitzero"`
	Joined   int `json:"joined,omitzero"`
	Dead     int `json:"dead,omitzero"`
	Packs    int `json:"packs,omitzero"`

	Result Value `json:"-"`
}

// NodeLive is the state of a step whose task is released and has not succeeded.
const NodeLive = "live"

// FlowEdge leads to a step. Only and Unless list branches (see Staged).
type FlowEdge struct {
	To       string   `json:"to"`
	Only     []string `json:"only,omitempty"`
	Unless   []string `json:"unless,omitempty"`
	Rejected bool     `json:"rejected,omitzero"`
}

// event is something that happened to a step; lua/features/flow_graph.lua has a
// function for each Op. It is stored as a line of JSON, and then any data.
type event struct {
	Op     string  `json:"op,omitzero"`
	At     Address `json:"at"`
	N      int     `json:"n,omitzero"`
	Branch string  `json:"branch,omitzero"`
	Answer string  `json:"answer,omitzero"`
	Queue  string  `json:"queue,omitzero"`
	Spawn  []spawn `json:"spawn,omitempty"`

	// These are for a letter about a piece; see lua/flow_piece.lua.
	Piece   string `json:"piece,omitzero"`
	Held    bool   `json:"held,omitzero"`
	Confirm bool   `json:"confirm,omitzero"`
}

// spawn is the children that one attempt added to one queue. Their pieces are
// <name>:1 and on.
type spawn struct {
	At     Address `json:"at"`
	Queue  string  `json:"queue"`
	Name   string  `json:"name"`
	Pieces int     `json:"pieces"`
	Tasks  int     `json:"tasks"`
}

func (e *event) encode(data string) string { return plainJSON(e) + "\n" + data }

func parseEvent(body string) (e event, err error) {
	line, _, _ := strings.Cut(body, "\n")
	if err = json.Unmarshal([]byte(line), &e); err != nil {
		err = fmt.Errorf("a letter about a flow is damaged: %w", err)
	}
	return e, err
}

// stampReleased puts before a task's record when its flow let it become due, which is
// not known when the record is made. A script can do the same without reading the
// record, and the stamp is ReadyAt from then on.
func stampReleased(record string, at int64) string {
	return "@" + strconv.FormatInt(at, 10) + " " + record
}

// cutReleased undoes stampReleased. No record starts as a stamp does.
func cutReleased(stored string) (record string, at int64) {
	if !strings.HasPrefix(stored, "@") {
		return stored, 0
	}
	stamp, record, _ := strings.Cut(stored[1:], " ")
	return record, integer(stamp)
}

func plainJSON(value any) string {
	encoded, _ := json.Marshal(value) // plain fields
	return string(encoded)
}

func (q *Queue) flowKey(id string) string { return q.key("flow:" + id) }

// flowKeys returns what a call that moves the given flows declares.
func (q *Queue) flowKeys(ids ...string) []any {
	keys := append(make([]any, 0, 3+len(ids)), q.key("flows"), q.key("flows:ended"), q.key("flows:timers"))
	for _, id := range ids {
		keys = append(keys, q.flowKey(id))
	}
	return keys
}

// tell applies one event to a flow.
func (s *Store) tell(ctx context.Context, f Flow, e event, data Value) (reply, error) {
	home := s.Queue(f.Home)
	c := home.newCall(flowEventsScript, args{}.add("events", e.encode(string(data))))
	c.extra, c.replicate = home.flowKeys(f.ID), s.config.Replicas > 0 && e.Op != "stopped"
	return home.writeCall(ctx, c, nil)
}

// steer applies what a person asks of a flow, and carries out what follows.
func (s *Store) steer(ctx context.Context, f Flow, e event, data Value) error {
	r, err := s.tell(ctx, f, e, data)
	if err != nil {
		return err
	}
	if r.has("outbox") {
		_ = s.Queue(f.Home).CatchUp(ctx) // the change stands, and workers carry out the rest
	}
	switch denied := r.text("denied"); denied {
	case "":
		return nil
	case "gone":
		return ErrNoFlow
	case "unknown":
		return errors.New("the flow has no approval of that name")
	case "approved", "rejected":
		return fmt.Errorf("%w: it was %s", ErrAnswered, denied)
	case "expired":
		return fmt.Errorf("%w: its time ran out", ErrAnswered)
	case "skipped":
		return fmt.Errorf("%w: it was skipped", ErrAnswered)
	default:
		return fmt.Errorf("%w: its state is %s", ErrFlowEnded, strings.TrimPrefix(denied, "ended "))
	}
}

// CancelFlow ends a flow and cancels its live tasks.
func (s *Store) CancelFlow(ctx context.Context, f Flow) error {
	return s.steer(ctx, f, event{Op: "cancelled", At: f.Address("", false)}, "")
}

// Answer gives an approval its answer, "approved" or "rejected".
func (s *Store) Answer(ctx context.Context, f Flow, step, answer string, data Value, branch string) error {
	data, err := s.inline(ctx, f, data)
	if err != nil {
		return err
	}
	return s.steer(ctx, f, event{Op: "answer", At: f.Address(step, false), Answer: answer, Branch: branch}, data)
}

// stage adds fields to the hash of a flow that has not ended.
func (s *Store) stage(ctx context.Context, f Flow, fields ...any) error {
	home := s.Queue(f.Home)
	c := home.newCall(flowStageScript, args{}.add("life", f.Life).add("fields", fields...))
	c.extra = []any{home.flowKey(f.ID)}
	_, err := home.writeCall(ctx, c, nil)
	return err
}

// inline returns a value small enough for an event. A large one is staged first.
func (s *Store) inline(ctx context.Context, f Flow, v Value) (Value, error) {
	if v.Size() <= inlineLimit {
		return v, nil
	}
	ref := s.NewRef(false)
	return Value(fmt.Sprintf("%c%s%d", apartValue, ref, v.Size())), s.stage(ctx, f, "a:"+ref, string(v))
}
