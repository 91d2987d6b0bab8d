package handler

import (
	"fmt"
	"net/http"
	"testing"
)

func TestARequestCarriesTheTasksKeyAsText(t *testing.T) {
	t.Parallel()
	post, _, _ := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Rebound-Task-Key"]) })
	for key, want := range map[string]string{"": "[]", "é t": "[%C3%A9%20t]"} {
		job := newJob(`{}`)
		job.Key = key
		if output, err := post(t.Context(), job); err != nil || string(output.Data) != want {
			t.Errorf("got %q, %v; want %q", output.Data, err, want)
		}
	}
}
