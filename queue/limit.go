package queue

import (
	"context"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
)

// Limits bound what one queue hands out, over all its workers. A zero field is no
// limit.
type Limits struct {
	// Rate is the most tasks that start in any window of length Per, by Redis's
	// clock. Retries count. They may all start at once, so a shorter window with a
	// smaller rate gives a steadier stream.
	Rate int           `json:"rate,omitzero"`
	Per  time.Duration `json:"-"`
	// Concurrency is the most tasks that run at once.
	Concurrency int `json:"concurrency,omitzero"`
	// PerKey is the most tasks with one [Key] that run at once. The rest are
	// [Waiting], and in no other key's way. Tasks without a key are not limited.
	PerKey int `json:"per_key,omitzero"`
}

type (
	limitsFields Limits
	limitsJSON   struct {
		limitsFields
		Per int64 `json:"per_ms,omitzero"`
	}
)

// MarshalJSONTo writes the limits as the commands print them, with per_ms.
func (l Limits) MarshalJSONTo(out *jsontext.Encoder) error {
	return jsonv2.MarshalEncode(out, limitsJSON{limitsFields(l), l.Per.Milliseconds()})
}

// UnmarshalJSONFrom reads what MarshalJSONTo writes.
func (l *Limits) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	j := limitsJSON{limitsFields(*l), l.Per.Milliseconds()}
	err := jsonv2.UnmarshalDecode(in, &j)
	*l = Limits(j.limitsFields)
	l.Per = time.Duration(j.Per) * time.Millisecond
	return err
}

// Validate returns what is wrong with the limits.
func (l Limits) Validate() error {
	const longest = 10 * 365 * 24 * time.Hour
	switch {
	case min(l.Rate, l.Concurrency, l.PerKey) < 0:
		return fmt.Errorf("a limit is negative: %d", min(l.Rate, l.Concurrency, l.PerKey))
	case max(l.Rate, l.Concurrency, l.PerKey) > math.MaxInt32:
		return fmt.Errorf("a limit is %d, and the highest is %d", max(l.Rate, l.Concurrency, l.PerKey), math.MaxInt32)
	case l.Rate == 0 && l.Per != 0:
		return fmt.Errorf("the limits have a window of %s and no rate", l.Per)
	case l.Rate > 0 && (l.Per < time.Millisecond || l.Per > longest):
		return fmt.Errorf("the rate of %d is per %s, and its window must be from 1ms to ten years", l.Rate, l.Per)
	}
	return nil
}

// String gives the limits as the commands show them, such as "rate 100/m,
// concurrency 5", or "none".
func (l Limits) String() string {
	var parts []string
	if l.Rate > 0 {
		window, short := map[time.Duration]string{time.Second: "s", time.Minute: "m", time.Hour: "h", 24 * time.Hour: "d"}[l.Per]
		if !short {
			window = l.Per.String()
		}
		parts = append(parts, fmt.Sprintf("rate %d/%s", l.Rate, window))
	}
	if l.Concurrency > 0 {
		parts = append(parts, fmt.Sprintf("concurrency %d", l.Concurrency))
	}
	if l.PerKey > 0 {
		parts = append(parts, fmt.Sprintf("per key %d", l.PerKey))
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// SetLimits replaces all of a queue's limits, for the workers that are running
// too. [Client.Stats] has the present ones. A lower limit stops no running task.
func (c *Client) SetLimits(ctx context.Context, queue string, limits Limits) error {
	if err := spec.CheckName("queue name", queue); err != nil {
		return err
	}
	if err := limits.Validate(); err != nil {
		return err
	}
	return c.store.Queue(queue).SetLimits(ctx, store.Limits(limits))
}

// UpdateLimits lets change alter a queue's limits. It stores only those that change
// has altered, and so undoes nothing that someone else does to the rest.
func (c *Client) UpdateLimits(ctx context.Context, queue string, change func(*Limits)) error {
	if err := spec.CheckName("queue name", queue); err != nil {
		return err
	}
	stats, err := c.Stats(ctx, queue)
	if err != nil {
		return err
	}
	old, limits := stats[0].Limits, stats[0].Limits
	change(&limits)
	if err := limits.Validate(); err != nil || limits == old {
		return err
	}
	return c.store.Queue(queue).UpdateLimits(ctx, store.Limits(old), store.Limits(limits))
}
