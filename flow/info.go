package flow

import (
	"encoding/json"
	"time"
)

// State is where a flow stands.
type State string

// The states of a flow. The last four are final.
const (
	Running   State = "running"
	Asking    State = "asking"    // an approval waits for its answer
	Blocked   State = "blocked"   // a dead task holds it, until that is replayed
	Done      State = "done"      // every step is done or skipped
	Failed    State = "failed"    // one of its tasks was purged or lost
	Rejected  State = "rejected"  // an approval was rejected or expired, and no step takes that case
	Cancelled State = "cancelled" // it, or one of its tasks, was cancelled
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == Done || s == Failed || s == Rejected || s == Cancelled }

// StepState is where a step stands.
type StepState string

// The states of a step.
const (
	StepPending   StepState = "pending"   // steps that it follows have not ended
	StepScheduled StepState = "scheduled" // released, and due later
	StepWaiting   StepState = "waiting"   // released, and held by its key or a breaker
	StepReady     StepState = "ready"
	StepRunning   StepState = "running"
	StepRetrying  StepState = "retrying"
	StepDead      StepState = "dead"    // it, or one of its children, is in the dead-letter queue
	StepJoining   StepState = "joining" // its own task is done, and its children are not
	StepAsking    StepState = "asking"  // an approval that waits for its answer
	StepDone      StepState = "done"    // for an approval: approved
	StepSkipped   StepState = "skipped"
	StepRejected  StepState = "rejected"
	StepExpired   StepState = "expired"   // an approval that got no answer in time
	StepFailed    StepState = "failed"    // it, or one of its children, was purged or lost
	StepCancelled StepState = "cancelled" // the flow ended before it did
)

// Summary is a flow without its steps. Times are by Redis's clock.
type Summary struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Queue is where the flow's state is kept: the queue of its first task.
	Queue string `json:"queue"`
	State State  `json:"state"`
	// Reason says why a flow ended in any state but Done.
	Reason string `json:"reason,omitzero"`
	// Total is how many steps it has, and Finished how many of them have run,
	// been answered or been skipped.
	Total    int `json:"total"`
	Finished int `json:"finished"`
	// OpenApprovals is how many approvals wait for an answer. A Blocked flow may
	// have some too.
	OpenApprovals int `json:"open_approvals,omitzero"`

	StartedAt time.Time `json:"started_at"`
	// EndedAt is set once it has ended, and ExpiresAt is when it is then deleted.
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Info is a flow as it stood when it was read.
type Info struct {
	Summary
	// Steps lists every step after all those that it follows.
	Steps []StepInfo `json:"steps"`
}

// StepInfo is one step of a flow.
type StepInfo struct {
	Name  string    `json:"name"`
	State StepState `json:"state"`
	// After holds the edges that lead to the step.
	After []Edge `json:"after,omitempty"`

	// TaskID, Queue and Kind name the step's task. An approval has none.
	TaskID string `json:"task_id,omitzero"`
	Queue  string `json:"queue,omitzero"`
	Kind   string `json:"kind,omitzero"`
	// RetryCount, CycleCount and Error, that of its last failed attempt, are known
	// while the task is stored.
	RetryCount int      `json:"retry_count,omitzero"`
	CycleCount int      `json:"cycle_count,omitzero"`
	Error      string   `json:"error,omitzero"`
	Children   Progress `json:"children,omitzero"`

	// Approval is set for a step that a person answers. Answer is "approved" or
	// "rejected" once one has, even early, and Deadline is when it stops asking.
	Approval bool      `json:"approval,omitzero"`
	Answer   string    `json:"answer,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`

	// Result is the step's result, or the data of its answer, if that is JSON of
	// up to 1 KiB. ResultSize is the length of any result.
	Result     json.RawMessage `json:"result,omitzero"`
	ResultSize int             `json:"result_size,omitzero"`

	ReleasedAt time.Time `json:"released_at,omitzero"`
	EndedAt    time.Time `json:"ended_at,omitzero"`
}

// Edge says that a step follows another.
type Edge struct {
	From string `json:"from"`
	// Condition is empty, or reads like `if "large"`, `unless true` or `if rejected`.
	Condition string `json:"condition,omitzero"`
}

// Progress counts the children of a step.
type Progress struct {
	Total int `json:"total"`
	Done  int `json:"done"`
	Dead  int `json:"dead"`
}

// Filter picks flows. A zero field picks all.
type Filter struct {
	Queue, Name string
	// State Asking picks every flow with an open approval, a Blocked one too.
	State State
}
