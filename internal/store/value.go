package store

// Value is a result or an answer: a byte that says what it is, and then its
// bytes. The empty Value is none.
type Value string

const (
	jsonValue   = 'j'
	binaryValue = 'b'
	// An apartValue is a ref and a size: the value is in that field of its flow.
	apartValue = 'a'
)

// NewValue wraps bytes, which are JSON unless binary is set.
func NewValue(data []byte, binary bool) Value {
	if binary {
		return Value(binaryValue) + Value(data)
	}
	return Value(jsonValue) + Value(data)
}

// Data returns the value's bytes, or nil for none.
func (v Value) Data() []byte {
	if v == "" {
		return nil
	}
	return []byte(v[1:])
}

// Binary reports whether the value's bytes are not JSON.
func (v Value) Binary() bool { return v != "" && v[0] == binaryValue }

// Apart reports whether the bytes are still to be read from the value's flow.
func (v Value) Apart() bool { return len(v) > refLength && v[0] == apartValue }

// Size is the number of the value's bytes, even if they lie apart.
func (v Value) Size() int {
	if v.Apart() {
		return int(integer(string(v[1+refLength:])))
	}
	return max(len(v)-1, 0)
}
