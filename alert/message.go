package alert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reboundq/rebound/worker"
)

// subject is what a message counts apart. One with only an event is all of that
// event that did not fit.
type subject struct {
	// Event is the type of the worker's event, such as "dead".
	Event string `json:"event"`
	Kind  string `json:"kind,omitzero"`
	Key   string `json:"key,omitzero"`
	Cause string `json:"cause,omitzero"`
}

// item is one line of a message.
type item struct {
	subject
	Text  string `json:"text"`
	Count int64  `json:"count"`
}

// message is what happened in one queue since the last message. Its JSON is the
// body of a plain webhook.
type message struct {
	Title string `json:"title"`
	Queue string `json:"queue"`
	// Dead is how many tasks went dead.
	Dead  int64  `json:"dead"`
	Items []item `json:"items"`
}

// shownItems is how many lines a message for people has.
const shownItems = 10

func newMessage(queue string, counts map[string]int64) message {
	m := message{Queue: queue}
	var news []string
	for key, count := range counts {
		event, details, _ := strings.Cut(key, "\n")
		i := item{Event: event}
		if json.Unmarshal([]byte(details), &i) != nil && event == string(worker.Dead) {
			i.Text = "other causes"
		}
		i.Count = count
		m.Items = append(m.Items, i)
		if i.Event == string(worker.Dead) {
			m.Dead += count
		} else {
			news = append(news, i.Event)
		}
	}
	slices.SortFunc(m.Items, func(a, b item) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.key(), b.key()))
	})
	news = slices.Compact(slices.Sorted(slices.Values(news)))
	switch {
	case m.Dead == 1:
		news = append(news, "1 task went dead")
	case m.Dead > 1:
		news = append(news, fmt.Sprintf("%d tasks went dead", m.Dead))
	}
	m.Title = fmt.Sprintf("Rebound: %s in queue %s", strings.Join(news, ", "), queue)
	return m
}

// lines is the message's body for people, as plain text.
func (m message) lines() []string {
	var lines []string
	for _, i := range m.Items[:min(len(m.Items), shownItems)] {
		lines = append(lines, i.line())
	}
	if more := len(m.Items) - shownItems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more lines", more))
	}
	if m.Dead > 0 {
		lines = append(lines, "To see them all, run: dlq summary")
	}
	return lines
}

func (i item) line() string {
	line := fmt.Sprintf("%d × %s", i.Count, cmp.Or(i.Kind, "any kind"))
	if i.Key != "" {
		line += ", key " + i.Key
	}
	if i.Event != string(worker.Dead) {
		line += ", " + i.Event
	}
	if i.Text != "" {
		line += ": " + i.Text
	}
	if i.Cause != "" {
		line += " (cause " + i.Cause + ")"
	}
	return line
}
