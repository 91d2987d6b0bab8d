package queue_test

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/reboundq/rebound/queue"
)

type Base struct{ Shared string }

type varied struct {
	Base
	Text    string `json:"text"`
	Quoted  int64  `json:"quoted,string"`
	Small   int8
	Number  json.Number
	Numbers map[int]*json.Number
	Raw     json.RawMessage
	Any     any
	Bytes   []byte
	Pair    [2]float32
	At      time.Time
	Wait    time.Duration
	Big     *big.Int
	Addr    netip.Addr
	Next    *varied
}

func FuzzAPayloadDecodesAsEncodingJSONWould(f *testing.F) {
	for _, seed := range []string{
		`{"shared":"s","TEXT":"a\ud800\u00e9","text":"b","quoted":"12","unknown":[1,{}],"next":{"small":-3,"next":null}}`,
		`{"Number":12345678901234567890.5e3,"Numbers":{"1":2,"3":"4","5":null},"Raw":[1,  2],"Any":{"a":[1.5,null,"x"]}}`,
		`{"Bytes":"AQID","Pair":[1],"At":"2027-01-02T03:04:05.6+07:00","Wait":1500,"Big":123456789012345678901234567890,"Addr":"::1"}`,
		`{"Number":"seven"}`, `{"Number":true}`, `{"Number":null}`, `{"Small":300}`, `{"Small":1.0}`, `{"Pair":[1,2,3]}`,
		"{\"text\":\"\xff\"}", `{"text":1}`, `{} x`, `null`, `[]`, ``, `{"At":"soon"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var got, want varied
		err, wantErr := queue.NewKind[varied]("k").Decode(stored, &got), json.Unmarshal(stored, &want)
		if (err == nil) != (wantErr == nil) || (err == nil && !reflect.DeepEqual(got, want)) {
			t.Errorf("%q gave %+v (%v), want %+v (%v)", stored, got, err, want, wantErr)
		}
		if accepted := queue.NewKind[json.RawMessage]("k").Task(stored).Err() == nil; accepted != json.Valid(stored) {
			t.Errorf("%q: accepted is %v", stored, accepted)
		}
	})
}
