package queue

import (
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Reading its payload is most of what a quick task costs. So payloads are read by
// the decoder that encoding/json has from Go 1.27 on, which keeps the same rules
// and is two to four times as fast. Outside the standard library it has to be told
// about json.Number.
var likeEncodingJSON = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.WithUnmarshalers(
	jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, n *json.Number) error {
		return jsonv2.UnmarshalDecode(dec, (*jsonv1.Number)(n))
	}),
))

func decodeJSON[T any](text []byte, value *T) error {
	return jsonv2.Unmarshal(text, value, likeEncodingJSON)
}

func validJSON(text []byte) bool { return jsonv1.Valid(text) }
