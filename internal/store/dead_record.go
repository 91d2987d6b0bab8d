package store

import "strings"

// Edit replaces the payload of a filled record, and keeps the first one.
func (r *Record) Edit(payload string) {
	if r.Edits == 0 {
		r.Original = r.Payload
	}
	r.Edits++
	r.SetPayload(payload)
}

// Bare returns the record's stored form without the parts that an export shows
// in plain, and without the task's place in a flow. It keeps the given id, which
// tells whether the one in plain was changed.
func (r *Record) Bare() string {
	bare := *r
	bare.Kind, bare.Token, bare.Headers = "", "", nil
	bare.Binary, bare.Original, bare.Reason, bare.Cause, bare.DiedAt = false, "", "", "", 0
	bare.Key, bare.Ordered, bare.Unique, bare.UniqueFor = "", false, "", 0
	bare.Step = "" // a copy must not speak for the step
	bare.SetPayload("")
	bare.SetHistory(nil)
	return bare.encode()
}

// ParseBare reads what Bare wrote.
func ParseBare(bare string) (*Record, error) {
	r := new(Record)
	r.decode("", bare)
	r.SetHistory(nil)
	r.Step = ""
	return r, r.Damage
}

// FitsRef reports whether ref is one that NewRef could have made for the record.
func (r *Record) FitsRef(ref string) bool {
	flag := "t"
	if r.Marked() {
		flag = "x"
	}
	return len(ref) == refLength && ref[:1] == flag && strings.Trim(ref[1:], refDigits) == ""
}
