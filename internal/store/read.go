package store

import (
	"context"
	"slices"
)

// Records reads tasks by ref, leaving out those that are gone. They are not
// filled.
func (q *Queue) Records(ctx context.Context, refs []string) ([]*Record, error) {
	records := make([]*Record, 0, len(refs))
	for batch := range slices.Chunk(refs, BatchSize) {
		stored, err := q.fields(ctx, "tasks", batch)
		if err != nil {
			return nil, err
		}
		for i, ref := range batch {
			if stored[i] != "" {
				r := new(Record)
				r.decode(ref, stored[i])
				records = append(records, r)
			}
		}
	}
	return records, nil
}

// fields reads a batch of fields from one of the queue's hashes. A missing one is "".
func (q *Queue) fields(ctx context.Context, hash string, fields []string) ([]string, error) {
	command := append(make(args, 0, 2+len(fields)), "hmget", q.key(hash))
	for i := range fields {
		command = append(command, &fields[i])
	}
	return q.store.strings(ctx, command...)
}

// scanHash visits each field of a hash once, in short calls.
func (q *Queue) scanHash(ctx context.Context, key string, visit func(field, value string)) error {
	seen := map[string]bool{} // a scan may return a field twice
	for cursor := uint64(0); ; {
		var entries []string
		from := cursor
		err := q.store.ask(ctx, func() (err error) {
			entries, cursor, err = q.store.client.HScan(ctx, key, from, "", BatchSize).Result()
			return err
		})
		for entry := range slices.Chunk(entries, 2) {
			if field := entry[0]; !seen[field] {
				seen[field] = true
				visit(field, entry[1])
			}
		}
		if err != nil || cursor == 0 {
			return err
		}
	}
}
