package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// Check says why text is not one JSON value, with the line if it has several.
func Check(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("it is not valid UTF-8")
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok && bytes.Contains(bytes.TrimSpace(text), []byte("\n")) {
		before := bytes.TrimRight(text[:min(int(bad.Offset), len(text))], " \t\r\n")
		return &LineError{Line: 1 + bytes.Count(before, []byte("\n")), Err: err}
	}
	return err
}
