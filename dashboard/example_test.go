package dashboard_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
)

func Example() {
	server, err := embedded.Start("") // in place of a Redis
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	q, err := queue.Open(context.Background(), server.URL())
	if err != nil {
		log.Fatal(err)
	}
	defer q.Close()
	isOperator := func(r *http.Request) bool { return r.Header.Get("Cookie") == "session=operator" }
	mux := http.NewServeMux()

	pages, err := dashboard.New(q, dashboard.Config{
		Authorize: isOperator, // the application's own check of its session
		Hosts:     []string{"ops.example.com"},
	})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/admin/queues/", pages)

	for _, cookie := range []string{"session=operator", "session=customer"} {
		request := httptest.NewRequest(http.MethodGet, "https://ops.example.com/admin/queues/dead", nil)
		request.Header.Set("Cookie", cookie)
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, request)
		fmt.Println(cookie, response.Code)
	}
	// Output:
	// session=operator 200
	// session=customer 403
}
