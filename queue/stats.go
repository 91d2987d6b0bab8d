package queue

import (
	"context"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"time"
)

// Totals count outcomes: tasks that succeeded, retries that were scheduled, and
// tasks that went dead.
type Totals struct {
	Succeeded int64 `json:"succeeded"`
	Retried   int64 `json:"retried"`
	Died      int64 `json:"died"`
}

// Stats is one queue at one instant: how many tasks are in each [State].
type Stats struct {
	Queue     string `json:"queue"`
	Ready     int64  `json:"ready"`
	Running   int64  `json:"running"`
	Scheduled int64  `json:"scheduled"`
	Retrying  int64  `json:"retrying"`
	Waiting   int64  `json:"waiting"`
	Dead      int64  `json:"dead"`
	// Dropped is how many dead tasks retention has deleted, where it is asked for.
	Dropped int64 `json:"dropped"`
	// OldestReady is how long the task at the head of the line has been due.
	OldestReady time.Duration `json:"-"`
	// Paused is set between [Client.Pause] and [Client.Resume].
	Paused bool `json:"paused"`
	// Limits are those in force; see [Client.SetLimits].
	Limits Limits `json:"limits,omitzero"`
	// Totals run from the queue's first use.
	Totals Totals `json:"totals"`
}

type (
	statsFields Stats
	statsJSON   struct {
		statsFields
		OldestReady int64 `json:"oldest_ready_ms"`
	}
)

// MarshalJSONTo writes the stats as the commands print them, with oldest_ready_ms.
func (s Stats) MarshalJSONTo(out *jsontext.Encoder) error {
	return jsonv2.MarshalEncode(out, statsJSON{statsFields(s), s.OldestReady.Milliseconds()})
}

// UnmarshalJSONFrom reads what MarshalJSONTo writes.
func (s *Stats) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	j := statsJSON{statsFields(*s), s.OldestReady.Milliseconds()}
	err := jsonv2.UnmarshalDecode(in, &j)
	*s = Stats(j.statsFields)
	s.OldestReady = time.Duration(j.OldestReady) * time.Millisecond
	return err
}

// Live is how many tasks are neither done nor dead.
func (s Stats) Live() int64 { return s.Ready + s.Running + s.Scheduled + s.Retrying + s.Waiting }

// Queues returns, in order, the name of every queue that has had a task or a
// worker.
func (c *Client) Queues(ctx context.Context) ([]string, error) { return c.store.Queues(ctx) }

// Stats counts the tasks of the named queues, or of all. It costs the same
// however many tasks there are.
func (c *Client) Stats(ctx context.Context, queues ...string) ([]Stats, error) {
	names, err := c.store.Queues(ctx, queues...)
	if err != nil {
		return nil, err
	}
	all := make([]Stats, len(names))
	for i, name := range names {
		s, err := c.store.Queue(name).Stats(ctx)
		if err != nil {
			return nil, err
		}
		all[i] = Stats{
			Queue: name, Ready: s.Ready, Running: s.Running, Scheduled: s.Scheduled, Retrying: s.Retrying,
			Waiting: s.Waiting, Dead: s.Dead, Dropped: s.Dropped, OldestReady: s.OldestReady, Paused: s.Paused, Totals: Totals(s.Totals),
			Limits: Limits(s.Limits),
		}
	}
	return all, nil
}

// Minute is a queue's outcomes in the minute that begins at Start.
type Minute struct {
	Start time.Time `json:"start"`
	Totals
}

// Minutes returns a queue's outcomes by the minute, oldest first. It leaves out
// minutes in which nothing ended, and keeps enough of the others for a day.
func (c *Client) Minutes(ctx context.Context, queue string) ([]Minute, error) {
	stored, err := c.store.Queue(queue).Minutes(ctx)
	minutes := make([]Minute, len(stored))
	for i, m := range stored {
		minutes[i] = Minute{instant(m.Start), Totals(m.Totals)}
	}
	return minutes, err
}

// Now returns the time by Redis's clock, which every stored time is on. It makes
// no call.
func (c *Client) Now() time.Time { return instant(c.store.Now()) }
