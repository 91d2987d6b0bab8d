package dlq

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"io"
	"time"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// line is one task in an export. It shares its names with a listing's JSON.
type line struct {
	ID    string `json:"id"`
	Queue string `json:"queue"`
	Kind  string `json:"kind"`
	// Payload is compact JSON, or with Binary a string in base64. Exact holds the
	// bytes of a JSON payload that is not written that way.
	Payload  json.RawMessage `json:"payload"`
	Binary   bool            `json:"binary,omitzero"`
	Exact    []byte          `json:"payload_exact,omitzero"`
	Original []byte          `json:"original_payload_exact,omitempty"`

	Headers        map[string]string `json:"headers,omitempty"`
	IdempotencyKey string            `json:"idempotency_key"`
	Key            string            `json:"key,omitzero"`
	Ordered        bool              `json:"ordered,omitzero"`
	Unique         string            `json:"unique,omitzero"`
	UniqueFor      int64             `json:"unique_for_ms,omitzero"`
	Reason         queue.Reason      `json:"reason"`
	Error          string            `json:"error"`
	Cause          string            `json:"cause"`
	DiedAt         time.Time         `json:"died_at"`
	Attempts       []lineAttempt     `json:"attempts"`

	// Ref and Record carry the rest: settings, counters and what features add.
	Ref    string `json:"ref"`
	Record []byte `json:"record"`
}

type lineAttempt struct {
	Number     int       `json:"number"`
	StartedAt  time.Time `json:"started_at"`
	DurationMS float64   `json:"duration_ms"`
	Worker     string    `json:"worker"`
	Error      string    `json:"error"`
	Stack      string    `json:"stack,omitzero"`
	Replay     int       `json:"replay,omitzero"`
	Reason     string    `json:"reason,omitzero"`
}

// verbatim leaves the strings in a payload as they are spelled.
var verbatim = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))

// Export writes the dead tasks that the filter selects as JSON Lines, oldest
// first in each queue, and returns how many. [Client.Import] restores them whole.
// The tasks stay where they are.
func (c *Client) Export(ctx context.Context, f queue.Filter, w io.Writer) (n int, err error) {
	s, err := c.selectDead(ctx, f)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	encoder := jsontext.NewEncoder(out, verbatim)
	var l line
	err = s.each(ctx, store.WithPayload, func(p *part, tasks []*store.Entry) error {
		for _, t := range tasks {
			l.set(p.Name(), &t.Record)
			if err := jsonv2.MarshalEncode(encoder, &l); err != nil {
				return err
			}
			n++
		}
		return nil
	})
	return n, cmp.Or(err, out.Flush())
}

func (l *line) set(queueName string, r *store.Record) {
	*l = line{
		ID: r.ID(), Queue: queueName, Kind: r.Kind, Original: []byte(r.Original), Headers: r.Headers,
		IdempotencyKey: r.IdempotencyKey(), Reason: queue.Reason(r.Reason), Cause: r.Cause,
		Key: r.Key, Ordered: r.Ordered, Unique: r.Unique, UniqueFor: r.UniqueFor,
		DiedAt: time.UnixMilli(r.DiedAt).UTC(), Attempts: []lineAttempt{}, Ref: r.Ref, Record: []byte(r.Bare()),
	}
	payload := []byte(r.Payload)
	if !r.Binary {
		l.Payload = readable(payload)
	}
	if l.Binary = l.Payload == nil; l.Binary {
		l.Payload, _ = json.Marshal(payload) // Bytes always encode.
	} else if !bytes.Equal(l.Payload, payload) {
		l.Exact = payload
	}
	for _, a := range r.History() {
		l.Error = a.Error
		l.Attempts = append(l.Attempts, lineAttempt{
			a.Number, time.UnixMilli(a.StartedAt).UTC(), float64(a.Duration) / float64(time.Millisecond),
			a.Worker, a.Error, a.Stack, a.Replay, a.Reason,
		})
	}
	if r.Damage != nil {
		l.Reason, l.Error = cmp.Or(l.Reason, queue.Undecodable), r.Damage.Error()
	}
}

// readable returns a payload as a line of text can hold it, or nil if it is not JSON.
func readable(payload []byte) []byte {
	compact := bytes.NewBuffer(make([]byte, 0, len(payload)))
	if json.Compact(compact, payload) != nil {
		return nil
	}
	if utf8.Valid(payload) {
		return compact.Bytes()
	}
	return bytes.ToValidUTF8(compact.Bytes(), []byte(string(utf8.RuneError)))
}
