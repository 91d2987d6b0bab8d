package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var breakersScript = readScript("breakers")

// The states of a breaker; see lua/features/breaker.lua.
const (
	BreakerClosed  = "closed"
	BreakerOpen    = "open"
	BreakerProbing = "probing"
	BreakerRamping = "ramping"
)

// BreakerName tells a queue's breakers apart.
type BreakerName struct{ Kind, Key string }

// MarshalText returns the breaker's field in Redis. No kind has a line break.
func (n BreakerName) MarshalText() ([]byte, error) { return []byte(n.Kind + "\n" + n.Key), nil }

// UnmarshalText is the inverse of MarshalText.
func (n *BreakerName) UnmarshalText(text []byte) error {
	n.Kind, n.Key, _ = strings.Cut(string(text), "\n")
	return nil
}

// BreakerSettings come with every report, so the last worker to report decides
// them. Lengths of time are in milliseconds.
type BreakerSettings struct {
	Threshold   int   `json:"threshold"`
	Window      int64 `json:"window"`
	Cooldown    int64 `json:"cooldown"`
	MaxCooldown int64 `json:"max_cooldown"`
	Probes      int   `json:"max_probes"`
	Ramp        int64 `json:"ramp"`
}

// Breaker is one breaker as Redis has it. Times are on Redis's clock.
type Breaker struct {
	Name BreakerName `json:"name"`
	// ID is the score of its parked tasks. It is never used again.
	ID    int64  `json:"id"`
	State string `json:"state"`
	// Since is when the state began, and Ends when Redis next changes or forgets
	// the breaker by itself.
	Since int64 `json:"since"`
	Ends  int64 `json:"ends"`
	// Failures counts those in a row, while it is closed or ramping.
	Failures int `json:"failures"`
	// Opened is when it stopped being closed, Rounds how many cooldowns it has begun
	// since, and Error the failure that began the last.
	Opened int64  `json:"opened"`
	Rounds int    `json:"rounds"`
	Error  string `json:"error"`
	// Probes are the refs that may run while it is open or probing, and UpTo the
	// highest that may while it is ramping.
	Probes []string `json:"probes"`
	UpTo   string   `json:"upto"`
	// Parked is how many tasks wait for it. Only Queue.Breakers sets it.
	Parked int64 `json:"-"`
}

// Verdict is what a try says about the service behind a breaker.
type Verdict string

// The verdicts. Unproven is for a probe that showed neither.
const (
	Healthy  Verdict = "s"
	Failing  Verdict = "f"
	Unproven Verdict = "-"
)

// BreakerReport is what a task's outcome tells the breaker of its kind and key.
// A task whose outcome is Park needs one.
type BreakerReport struct {
	Settings *BreakerSettings
	// Verdict is empty for a task that was not tried.
	Verdict Verdict
	Probe   bool
	// Error and Wait are a failure's text and Retry-After, in milliseconds.
	Error string
	Wait  int64
}

// BreakerName names the breaker that the task would be under.
func (r *Record) BreakerName() BreakerName { return BreakerName{r.Kind, r.Key} }

// breakerSummary is all that one call reports about one breaker.
type breakerSummary struct {
	Name     BreakerName      `json:"name"`
	Settings *BreakerSettings `json:"settings"`
	Tries    Verdict          `json:"tries,omitempty"`
	Probes   []probeVerdict   `json:"probes,omitempty"`
	Error    string           `json:"error,omitempty"`
	Wait     int64            `json:"wait,omitempty"`
}

type probeVerdict struct {
	Ref string  `json:"ref"`
	Try Verdict `json:"try"`
}

func (s *breakerSummary) add(ref string, r *BreakerReport) {
	if r.Probe {
		s.Probes = append(s.Probes, probeVerdict{ref, r.Verdict})
	} else if r.Verdict != Healthy || !strings.HasSuffix(string(s.Tries), string(Healthy)) {
		s.Tries += r.Verdict
	}
	if r.Verdict == Failing {
		// Every worker reads a breaker at each change, so its error is short.
		const errorBytes = 256
		s.Error, s.Wait = strings.ToValidUTF8(r.Error[:min(len(r.Error), errorBytes)], ""), max(s.Wait, r.Wait)
	}
}

// breakerReports appends what features/breaker.lua reads in its settled hook.
func (a args) breakerReports(tasks []*Claimed) args {
	var (
		summaries []breakerSummary
		parked    []any
	)
	places := map[BreakerName]int{}
	for _, t := range tasks {
		if t.Breaker == nil {
			continue
		}
		name := t.BreakerName()
		if places[name] == 0 {
			summaries = append(summaries, breakerSummary{Name: name, Settings: t.Breaker.Settings})
			places[name] = len(summaries)
		}
		summaries[places[name]-1].add(t.Ref, t.Breaker)
		if t.Outcome == Park {
			parked = append(parked, places[name], &t.Ref)
		}
	}
	encoded := make([]any, len(summaries))
	for i := range summaries {
		encoded[i], _ = json.Marshal(&summaries[i]) // plain fields
	}
	return a.add("breaker", encoded...).add(outcomeLists[Park], parked...)
}

// BreakerNews is what an exchange tells a worker about breakers.
type BreakerNews struct {
	// Changed holds those that changed since the lease's last call, as they are now.
	Changed []Breaker
	// Turned holds those that this call moved to another state, as they were then.
	Turned []Breaker
}

// hearBreakers adds the notes of features/breaker.lua to an answer.
func (l *Lease) hearBreakers(r reply, a *Answer) {
	l.seen = max(l.seen, r.number("seen"))
	a.Breakers = BreakerNews{Changed: decodeBreakers(r.all("change")), Turned: decodeBreakers(r.all("turn"))}
}

// decodeBreakers leaves out what was damaged by hand, as the scripts do.
func decodeBreakers(stored []string) (breakers []Breaker) {
	for _, text := range stored {
		var b Breaker
		if json.Unmarshal([]byte(text), &b) == nil {
			breakers = append(breakers, b)
		}
	}
	return breakers
}

// Breakers returns every breaker that Redis remembers, in no order.
func (q *Queue) Breakers(ctx context.Context) ([]Breaker, error) {
	const pageSize = 256
	found := map[BreakerName]Breaker{}
	for after := "0"; after != ""; {
		r, err := q.read(ctx, breakersScript, args{}.add("after", after).add("limit", pageSize))
		if err != nil {
			return nil, err
		}
		for item := range slices.Chunk(r.items, 2) {
			for _, b := range decodeBreakers(item[:1]) {
				b.Parked = integer(item[1])
				found[b.Name] = b
			}
		}
		after = r.text("after")
	}
	return slices.Collect(maps.Values(found)), nil
}

var auditBreakersScript = readScript("audit_breakers")

// auditBreakers checks that every parked task is waiting, for a breaker that will
// let it go.
func (q *Queue) auditBreakers(ctx context.Context) ([]string, error) {
	problems, ids := []string{}, map[int64]bool{}
	for first, more := 0, true; more; first += BatchSize {
		r, err := q.read(ctx, auditBreakersScript, args{}.add("first", first).add("limit", BatchSize))
		if err != nil {
			return nil, err
		}
		for _, id := range r.items {
			ids[integer(id)] = true
		}
		problems, more = append(problems, r.all("problem")...), r.has("more")
	}
	breakers, err := q.Breakers(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range breakers {
		delete(ids, b.ID)
	}
	// A breaker that has gone since must have let its tasks go first.
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		left, err := q.store.strings(ctx, "zrangebyscore", q.key("parked"), id, id, "limit", 0, 1)
		if err != nil {
			return nil, err
		}
		if len(left) > 0 {
			problems = append(problems, fmt.Sprintf("task %q waits for a breaker that is missing or damaged, with any others that it held", left[0]))
		}
	}
	return problems, nil
}
