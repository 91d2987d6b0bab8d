package dashboard

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/queue"
)

// ambiguity is the error of an id that is in several queues. Its page links to each.
type ambiguity struct {
	id      string
	choices []choice
}

type choice struct{ Queue, Link string }

func (a ambiguity) Error() string { return fmt.Sprintf("%q is in several queues", a.id) }

// Choices returns the pages to offer, if the failure is an ambiguity.
func (f failure) Choices() []choice {
	a, _ := errors.AsType[ambiguity](f.Err)
	return a.choices
}

// whichQueue returns the ambiguity of an id on r's page. find looks in one queue.
func whichQueue(r *request, id string, find func(queue string) error) error {
	a := ambiguity{id: id}
	for _, q := range r.Queues {
		if err := find(q.Queue); err == nil {
			a.choices = append(a.choices, choice{q.Queue, link(r.Name, "queue", q.Queue, "id", id)})
		} else if !errors.Is(err, queue.ErrNotFound) && !errors.Is(err, flow.ErrNotFound) {
			return err
		}
	}
	return failure{http.StatusMultipleChoices, a}
}
