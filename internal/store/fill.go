package store

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Limits of one call, which keep it from holding Redis for long. A single task
// may be larger than BatchBytes.
const (
	BatchSize  = 512
	BatchBytes = 1 << 20
)

var errPayloadMissing = errors.New("its payload is missing from Redis")

// Whole reports whether no part of the record is still to be read by Fill.
func (r *Record) Whole() bool { return r.payloadToRead() == 0 && r.historyToRead() == 0 }

func (r *Record) payloadToRead() int {
	if r.Payload == "" && r.Original == "" && r.Damage == nil {
		return r.payloadApart
	}
	return 0
}

func (r *Record) historyToRead() int {
	if r.history == "" {
		return r.historyApart
	}
	return 0
}

// Fill reads the payloads and histories that lie apart from their records. A
// payload that is gone sets Damage.
func (q *Queue) Fill(ctx context.Context, records ...*Record) error {
	err := q.fill(ctx, "payloads", records, (*Record).payloadToRead, func(r *Record, payload string) {
		end := max(len(payload)-r.originalApart, 0)
		if r.Payload, r.Original = payload[:end], payload[end:]; payload == "" {
			r.Damage = errPayloadMissing
		}
	})
	if err != nil {
		return err
	}
	return q.FillHistories(ctx, records...)
}

// FillHistories is Fill without the payloads.
func (q *Queue) FillHistories(ctx context.Context, records ...*Record) error {
	return q.fill(ctx, "histories", records, (*Record).historyToRead, func(r *Record, history string) {
		if r.history = history; history == "" {
			r.historyApart = 0
		}
	})
}

// fill reads outside Lua, where bytes cost a third as much.
func (q *Queue) fill(ctx context.Context, hash string, records []*Record, size func(*Record) int, set func(*Record, string)) error {
	for len(records) > 0 {
		var batch []*Record
		command, bytes := args{"hmget", q.key(hash)}, 0
		for ; len(records) > 0 && len(batch) < BatchSize; records = records[1:] {
			r := records[0]
			if size(r) == 0 {
				continue
			}
			if bytes += size(r); bytes > BatchBytes && len(batch) > 0 {
				break
			}
			batch, command = append(batch, r), append(command, &r.Ref)
		}
		if len(batch) == 0 {
			break
		}
		values, err := q.store.strings(ctx, command...)
		if err != nil {
			return err
		}
		for i, r := range batch {
			set(r, values[i])
		}
	}
	return nil
}

// strings runs a plain read that returns a list, through passing faults. A nil
// in the list is "".
func (s *Store) strings(ctx context.Context, command ...any) (values []string, err error) {
	err = s.ask(ctx, func() error {
		cmd := redis.NewStringSliceCmd(ctx, command...)
		_ = s.client.Process(ctx, cmd) // the command keeps its error
		values, err = cmd.Result()
		return err
	})
	return values, err
}
