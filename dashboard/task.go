package dashboard

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/reboundq/rebound/queue"
)

// The most bytes of a payload that a page shows. The whole is a download.
const (
	shownText   = 256 << 10
	shownBinary = 4 << 10
)

type taskPage struct {
	queue.Info
	Body, Original, Outcome body
}

// body is a payload as a page shows it.
type body struct {
	Text string
	Size int64
	// Cut is set if Text is only its start.
	Cut bool
}

func showPayload(payload []byte, binary bool) body {
	b := body{Size: int64(len(payload))}
	if binary {
		b.Text, b.Cut = hex.Dump(payload[:min(len(payload), shownBinary)]), len(payload) > shownBinary
		return b
	}
	b.Text, b.Cut = string(payload[:min(len(payload), shownText)]), len(payload) > shownText
	// Indenting keeps every number as it is written, but swells what is nested deeply.
	var indented bytes.Buffer
	if !b.Cut && json.Indent(&indented, payload, "", "  ") == nil && indented.Len() <= 4*shownText {
		b.Text = indented.String()
	}
	return b
}

// Live reports whether the task has yet to end.
func (p taskPage) Live() bool { return slices.Contains(liveStates, p.State) }

// Editable reports whether the editor would hold the whole payload.
func (p taskPage) Editable() bool { return !p.Binary && !p.Body.Cut }

// event is one failed attempt on the timeline, with what came between it and the
// one before.
type event struct {
	queue.Attempt
	AfterReplay, AfterGap bool
}

// Timeline returns the attempts, latest first.
func (p taskPage) Timeline() []event {
	events := make([]event, len(p.Attempts))
	for i, a := range p.Attempts {
		events[i].Attempt = a
		if i > 0 {
			before := p.Attempts[i-1]
			events[i].AfterReplay = a.Replay > before.Replay
			events[i].AfterGap = a.Number > 1 && (a.Replay != before.Replay || a.Number > before.Number+1)
		}
	}
	slices.Reverse(events)
	return events
}

// JustReplayed reports whether the task has not failed since its last replay.
func (p taskPage) JustReplayed() bool {
	return len(p.Attempts) > 0 && p.Attempts[len(p.Attempts)-1].Replay < p.Replays
}

func (s *server) task(r *request) (any, error) {
	id := strings.TrimSpace(r.Query.Get("id"))
	if id == "" {
		return nil, badInput("type the id of a task to look it up")
	}
	info, err := s.queue.Lookup(r.ctx, r.Query.Get("queue"), id)
	if errors.Is(err, queue.ErrAmbiguous) {
		return nil, whichQueue(r, id, func(name string) error {
			_, err := s.queue.Lookup(r.ctx, name, id)
			return err
		})
	}
	if info.State == queue.Dead {
		r.Section = "dead"
	}
	p := taskPage{info, showPayload(info.Payload, info.Binary), showPayload(info.OriginalPayload, info.Binary), showPayload(info.Result, info.BinaryResult)}
	r.Live = p.Live()
	return p, err
}

// payload sends the stored bytes as a download, which no browser renders.
func (s *server) payload(w http.ResponseWriter, r *http.Request) {
	info, err := s.queue.Lookup(r.Context(), r.FormValue("queue"), r.FormValue("id"))
	if err != nil {
		http.Error(w, sentence(err), statusOf(err))
		return
	}
	name := "payload.json"
	if info.Binary {
		name = "payload.bin"
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
	_, _ = w.Write(info.Payload) // the browser has gone
}
