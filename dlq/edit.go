package dlq

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reboundq/rebound/internal/jsonl"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Edit is a change to the payloads of dead tasks. At most one of Payload, Patch
// and Restore is set. A task keeps the payload that it was enqueued with, as
// [queue.Info.OriginalPayload], however often it is edited.
type Edit struct {
	// Payload replaces the payload. It must be JSON, but for a binary task.
	Payload []byte
	// Patch is a JSON merge patch (RFC 7396): an object whose fields replace
	// those of the payload, and where null removes one. Whatever it does not name
	// stays as it is written, so large integers stay exact.
	Patch []byte
	// Restore brings the original payload back.
	Restore bool
	// NewKey gives each task a new idempotency key, so that a receiver which has
	// seen the task takes it as a new request.
	NewKey bool
}

// Validate refuses an edit that says nothing, or two things, or is malformed.
func (e Edit) Validate() error {
	switch {
	case e.Payload == nil && e.Patch == nil && !e.Restore && !e.NewKey:
		return errors.New("the edit changes nothing: it needs a payload, a patch, a restore or a new key")
	case e.Payload != nil && e.Patch != nil, e.Restore && (e.Payload != nil || e.Patch != nil):
		return errors.New("an edit takes only one of a payload, a patch and a restore")
	case max(len(e.Payload), len(e.Patch)) > queue.MaxPayload:
		return errTooLarge
	case e.Patch == nil:
		return nil
	}
	if err := checkJSON(e.Patch); err != nil {
		return fmt.Errorf("the patch is %w", err)
	}
	if !gjson.ParseBytes(e.Patch).IsObject() {
		return errors.New("the patch must be a JSON object")
	}
	return nil
}

func checkJSON(text []byte) error {
	if err := jsonl.Check(text); err != nil {
		return fmt.Errorf("not JSON: %w", err)
	}
	return nil
}

var (
	errTooLarge  = fmt.Errorf("the payload would be over the limit of %d bytes", queue.MaxPayload)
	errNoObject  = errors.New("its payload is not a JSON object, so a patch does not apply")
	errUnchanged = errors.New("the edit leaves it as it is")
)

// Edit changes the payloads of the dead tasks that the filter selects. They stay
// dead, in their places.
func (c *Client) Edit(ctx context.Context, f queue.Filter, e Edit, o Options) (Result, error) {
	if err := e.Validate(); err != nil {
		return Result{}, err
	}
	j, err := c.start(ctx, f, o)
	if err != nil {
		return Result{}, err
	}
	edit := c.editor(e)
	return j.run(ctx, store.WithPayload, func(p *part, tasks []*store.Entry) (int, error) {
		// Tasks grow as they are edited, so the batch is measured again.
		var edited []*store.Entry
		n, bytes := 0, 0
		for ; n < len(tasks) && bytes < store.BatchBytes; n++ {
			if err := edit(&tasks[n].Record); err != nil {
				j.result.skip(tasks[n].ID(), err)
				continue
			}
			edited, bytes = append(edited, tasks[n]), bytes+tasks[n].Size()
		}
		if len(edited) == 0 {
			return n, nil
		}
		_, err := j.write(ctx, edited, func(ctx context.Context) (store.Change, error) {
			return p.Rewrite(ctx, edited, p.before())
		})
		for _, t := range edited {
			t.SetPayload("") // frees it
		}
		return n, err
	})
}

// editor returns what applies the edit to one filled record, or says why not.
func (c *Client) editor(e Edit) func(*store.Record) error {
	replacement, patch := string(e.Payload), gjson.ParseBytes(e.Patch)
	notJSON := checkJSON(e.Payload)
	return func(r *store.Record) error {
		payload := r.Payload
		switch {
		case r.Damage != nil:
			return r.Damage
		case e.Payload != nil && notJSON != nil && !r.Binary:
			return fmt.Errorf("the new payload is %w", notJSON)
		case e.Payload != nil:
			payload = replacement
		case e.Patch != nil && (r.Binary || !gjson.Parse(payload).IsObject()):
			return errNoObject
		case e.Patch != nil:
			payload = mergePatch(gjson.Parse(payload), patch)
		case e.Restore && r.Edits > 0:
			payload = r.Original
		}
		switch {
		case len(payload) > queue.MaxPayload:
			return errTooLarge
		case payload == r.Payload && !e.NewKey:
			return errUnchanged
		case payload != r.Payload:
			r.Edit(payload)
		}
		if e.NewKey {
			r.Token = c.store.NewRef(false)
		}
		return nil
	}
}

// mergePatch applies RFC 7396 to text, and not to decoded values, so that order,
// numbers, escapes and nulls inside arrays reach the handler as they were written.
func mergePatch(target, patch gjson.Result) string {
	if !patch.IsObject() {
		return patch.Raw
	}
	changes := map[string]gjson.Result{}
	for name, value := range patch.ForEach {
		changes[name.Str] = value
	}
	var fields []string
	merged := map[string]bool{}
	add := func(name, old gjson.Result) {
		if change, named := changes[name.Str]; !named {
			fields = append(fields, name.Raw+":"+old.Raw)
		} else if change.Type != gjson.Null {
			fields = append(fields, name.Raw+":"+mergePatch(old, change))
		}
		merged[name.Str] = true
	}
	if target.IsObject() {
		for name, value := range target.ForEach {
			add(name, value)
		}
	}
	for name := range patch.ForEach {
		if !merged[name.Str] {
			add(name, gjson.Result{})
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}
