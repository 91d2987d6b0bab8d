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
	entries := q.store.client.HScan(ctx, key, 0, "", BatchSize).Iterator()
	for entries.Next(ctx) {
		if field := entries.Val(); entries.Next(ctx) && !seen[field] {
			seen[field] = true
			visit(field, entries.Val())
		}
	}
	return q.store.explain(entries.Err())
}
