package queue

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"time"

	"github.com/reboundq/rebound/retry"
)

// MarshalJSONTo writes the task as the commands print it. A payload that is
// not JSON is written in base64, with "binary": true.
func (i Info) MarshalJSONTo(out *jsontext.Encoder) error {
	payload, binary := json.RawMessage(i.Payload), i.Binary || !json.Valid(i.Payload)
	if binary {
		payload, _ = json.Marshal(append([]byte{}, i.Payload...)) // bytes always encode
	}
	original := json.RawMessage(i.OriginalPayload)
	if original != nil && (binary || !json.Valid(original)) {
		original, _ = json.Marshal(i.OriginalPayload) // likewise
	}
	if !i.EndedAt.IsZero() {
		payload, binary = nil, false
	}
	var maxRetries *int
	if i.MaxRetries >= 0 {
		maxRetries = &i.MaxRetries
	}
	return jsonv2.MarshalEncode(out, struct {
		ID             string            `json:"id"`
		Queue          string            `json:"queue"`
		Kind           string            `json:"kind"`
		State          State             `json:"state"`
		Payload        json.RawMessage   `json:"payload"`
		Binary         bool              `json:"binary,omitzero"`
		Original       json.RawMessage   `json:"original_payload,omitzero"`
		Headers        map[string]string `json:"headers,omitempty"`
		IdempotencyKey string            `json:"idempotency_key"`
		Key            string            `json:"key,omitzero"`
		Ordered        bool              `json:"ordered,omitzero"`
		Unique         string            `json:"unique,omitzero"`
		UniqueFor      int64             `json:"unique_for_ms,omitzero"`
		RetryCount     int               `json:"retry_count"`
		MaxRetries     *int              `json:"max_retries,omitzero"`
		Timeout        int64             `json:"timeout_ms,omitzero"`
		Policy         policyJSON        `json:"policy,omitzero"`
		Replays        int               `json:"replays,omitzero"`
		EnqueuedAt     time.Time         `json:"enqueued_at,omitzero"`
		DueAt          time.Time         `json:"due_at,omitzero"`
		Worker         string            `json:"worker,omitzero"`
		Reason         Reason            `json:"reason,omitzero"`
		Error          string            `json:"error,omitzero"`
		Cause          string            `json:"cause,omitzero"`
		DiedAt         time.Time         `json:"died_at,omitzero"`
		Attempts       []Attempt         `json:"attempts"`
		workJSON
	}{
		i.ID, i.Queue, i.Kind, i.State, payload, binary, original, i.Headers, i.IdempotencyKey,
		i.Key, i.Ordered, i.Unique, i.UniqueFor.Milliseconds(), i.RetryCount, maxRetries, i.Timeout.Milliseconds(), policyAsJSON(i.Policy),
		i.Replays, i.EnqueuedAt, i.DueAt, i.Worker, i.Reason, i.Error, i.Cause, i.DiedAt,
		append([]Attempt{}, i.Attempts...), i.workAsJSON(),
	})
}

// MarshalJSONTo writes the attempt as the commands print it.
func (a Attempt) MarshalJSONTo(out *jsontext.Encoder) error {
	return jsonv2.MarshalEncode(out, struct {
		Number    int       `json:"number"`
		StartedAt time.Time `json:"started_at"`
		Duration  int64     `json:"duration_ms"`
		Worker    string    `json:"worker"`
		Error     string    `json:"error"`
		Stack     string    `json:"stack,omitzero"`
		Replay    int       `json:"replay,omitzero"`
		Reason    Reason    `json:"reason,omitzero"`
	}{a.Number, a.StartedAt, a.Duration.Milliseconds(), a.Worker, a.Error, a.Stack, a.Replay, a.Reason})
}

// policyJSON has only the fields that are set, with 0 for one that is turned off.
type policyJSON struct {
	Initial     int64    `json:"initial_ms,omitzero"`
	Factor      float64  `json:"factor,omitzero"`
	MaxInterval int64    `json:"max_interval_ms,omitzero"`
	Jitter      *float64 `json:"jitter,omitzero"`
	MaxElapsed  *int64   `json:"max_elapsed_ms,omitzero"`
}

func policyAsJSON(p retry.Policy) policyJSON {
	j := policyJSON{Initial: p.Initial.Milliseconds(), Factor: p.Factor, MaxInterval: p.MaxInterval.Milliseconds()}
	if p.Jitter != 0 {
		j.Jitter = new(max(p.Jitter, 0))
	}
	if p.MaxElapsed != 0 {
		j.MaxElapsed = new(max(p.MaxElapsed, 0).Milliseconds())
	}
	return j
}
