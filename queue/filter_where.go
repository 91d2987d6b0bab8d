package queue

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"

	"github.com/tidwall/gjson"
)

// condition is one entry of Filter.Where.
type condition struct {
	path string
	// text matches a JSON string, and literal any other value as it is written.
	text, literal string
	// number is set if literal is one, and approximate is its nearest float.
	number      *big.Rat
	approximate float64
}

func parseCondition(text string) (condition, error) {
	path, value, found := strings.Cut(text, "=")
	path, value = strings.TrimSpace(path), strings.TrimSpace(value)
	switch {
	case !found || path == "":
		return condition{}, fmt.Errorf("the payload condition %q is not a path and a value, such as customer.id=42", text)
	case value == "":
		return condition{}, fmt.Errorf(`the payload condition %q has no value (write "" for empty text)`, text)
	case value[0] == '=' || strings.ContainsAny(path[len(path)-1:], "!<>~"):
		return condition{}, fmt.Errorf("the payload condition %q has another operator than =, which is the only one", text)
	}

	// Escaping leaves gjson's wildcards and modifiers no way to widen the match.
	names := strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), ".")
	for i, name := range names {
		if name == "" {
			return condition{}, fmt.Errorf("the payload condition %q has an empty name in its path", text)
		}
		names[i] = gjson.Escape(strings.ReplaceAll(name, "\x00", "."))
	}
	c := condition{path: strings.Join(names, "."), text: value}
	if value[0] == '"' {
		if json.Unmarshal([]byte(value), &c.text) != nil {
			return condition{}, fmt.Errorf("the payload condition %q has a quoted value that is not a JSON string", text)
		}
		return c, nil
	}
	c.literal = value
	if parsed := gjson.Parse(value); gjson.Valid(value) && parsed.Type == gjson.Number {
		c.number, _ = new(big.Rat).SetString(value)
		c.approximate = parsed.Num
	}
	return c, nil
}

func (c condition) holds(payload []byte) bool {
	switch field := gjson.GetBytes(payload, c.path); {
	case !field.Exists():
		return false
	case field.Type == gjson.String:
		return field.Str == c.text
	case field.Raw == c.literal:
		return true
	case field.Type != gjson.Number || c.number == nil || field.Num != c.approximate:
		return false
	default:
		// Large integers that differ can share a float, and 42.0 is 42.
		exact, ok := new(big.Rat).SetString(field.Raw)
		return ok && exact.Cmp(c.number) == 0
	}
}
