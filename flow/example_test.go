package flow_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// serve runs a worker on an embedded Redis until stop is called.
func serve(register func(*worker.Worker)) (q *queue.Client, stop func()) {
	server, err := embedded.Start("")
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	q, err = queue.Open(ctx, server.URL())
	check(err)
	w, err := worker.New(q, worker.Config{})
	check(err)
	register(w)
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx) }()
	return q, func() {
		cancel()
		check(<-stopped)
		check(q.Close())
		server.Close()
	}
}

func Example() {
	var (
		Fetch = queue.NewKind[string]("page.fetch")
		Index = queue.NewKind[string]("page.index")
	)
	q, stop := serve(func(w *worker.Worker) {
		worker.HandleResult(w, Fetch, func(_ context.Context, job *worker.Job[string]) (string, error) {
			return "the text of " + job.Payload, nil
		})
		worker.Handle(w, Index, func(ctx context.Context, job *worker.Job[string]) error {
			text, err := flow.Result[string](ctx, job, "fetch")
			fmt.Println("indexing", text)
			return err
		})
	})
	defer stop()
	ctx := context.Background()

	g := flow.New("crawl")
	g.Step("fetch", Fetch.Task("/about")).Then("index", Index.Task("/about"))
	f, err := flow.Start(ctx, q, g)
	check(err)

	info, err := f.Wait(ctx)
	fmt.Println(info.State, err)
	// Output:
	// indexing the text of /about
	// done <nil>
}

func ExampleSpawn() {
	var (
		Split = queue.NewKind[string]("text.split")
		Count = queue.NewKind[string]("word.count")
		Sum   = queue.NewKind[struct{}]("text.sum")
	)
	q, stop := serve(func(w *worker.Worker) {
		worker.Handle(w, Split, func(ctx context.Context, job *worker.Job[string]) error {
			var tasks []queue.Task
			for word := range strings.FieldsSeq(job.Payload) {
				tasks = append(tasks, Count.Task(word))
			}
			return flow.Spawn(ctx, job, tasks...)
		})
		worker.HandleResult(w, Count, func(_ context.Context, job *worker.Job[string]) (int, error) {
			return len(job.Payload), nil
		})
		worker.Handle(w, Sum, func(ctx context.Context, job *worker.Job[struct{}]) error {
			lengths, err := flow.Children[int](ctx, job, "split")
			fmt.Println(lengths)
			return err
		})
	})
	defer stop()
	ctx := context.Background()

	g := flow.New("count")
	g.Step("split", Split.Task("a fan of any width")).Then("sum", Sum.Task(struct{}{}))
	f, err := flow.Start(ctx, q, g)
	check(err)
	_, err = f.Wait(ctx)
	check(err)
	// Output: [1 3 2 3 5]
}

func ExampleStep_If() {
	Say := queue.NewKind[string]("say")
	q, stop := serve(func(w *worker.Worker) {
		worker.HandleResult(w, Say, func(_ context.Context, job *worker.Job[string]) (string, error) {
			return job.Payload, nil
		})
	})
	defer stop()
	ctx := context.Background()

	g := flow.New("triage")
	g.Step("classify", Say.Task("spam"))
	g.Step("discard", Say.Task("discarded")).If("classify", "spam", "virus")
	g.Step("deliver", Say.Task("delivered")).Unless("classify", "spam", "virus")
	g.Step("log", Say.Task("logged")).After("discard", "deliver")

	f, err := flow.Start(ctx, q, g)
	check(err)
	info, err := f.Wait(ctx)
	check(err)
	for _, step := range info.Steps {
		fmt.Println(step.Name, step.State)
	}
	// Output:
	// classify done
	// discard done
	// deliver skipped
	// log done
}

func ExampleGraph_Approval() {
	Notify := queue.NewKind[string]("notify")
	q, stop := serve(func(w *worker.Worker) {
		worker.Handle(w, Notify, func(ctx context.Context, job *worker.Job[string]) error {
			note, err := flow.Result[string](ctx, job, "review")
			fmt.Printf("%s: %s\n", job.Payload, note)
			return err
		})
	})
	defer stop()
	ctx := context.Background()

	g := flow.New("post").ID("post-7")
	g.Approval("review", 48*time.Hour)
	g.Step("publish", Notify.Task("published")).After("review")
	g.Step("return", Notify.Task("returned")).IfRejected("review")
	_, err := flow.Start(ctx, q, g)
	check(err)

	f, err := flow.Find(ctx, q, "post-7")
	check(err)
	check(f.Reject(ctx, "review", "too long"))
	_, err = f.Wait(ctx)
	check(err)
	fmt.Println(f.Approve(ctx, "review", nil))
	// Output:
	// returned: too long
	// approve "review" of flow "post-7": the approval has its answer already: it was rejected
}

func Example_result() {
	Square := queue.NewKind[int]("square", queue.Keep(10*time.Minute))
	q, stop := serve(func(w *worker.Worker) {
		worker.HandleResult(w, Square, func(_ context.Context, job *worker.Job[int]) (int, error) {
			job.Progress(1, 2, "multiplying")
			return job.Payload * job.Payload, nil
		})
	})
	defer stop()
	ctx := context.Background()

	n, err := q.Call[int](ctx, Square.Task(12))
	fmt.Println(n, err)

	id, err := q.Enqueue(ctx, Square.Task(5))
	check(err)
	task, err := q.Wait(ctx, queue.DefaultQueue, id)
	check(err)
	fmt.Println(task.ResultAs[int]())
	// Output:
	// 144 <nil>
	// 25 <nil>
}

func Example_loop() {
	Halve := queue.NewKind[int]("halve", queue.MaxCycles(10))
	q, stop := serve(func(w *worker.Worker) {
		worker.HandleResult(w, Halve, func(_ context.Context, job *worker.Job[int]) (int, error) {
			if job.Payload > 1 {
				return 0, job.Again(job.Payload/2, 0)
			}
			return job.CycleCount, nil
		})
	})
	defer stop()

	fmt.Println(q.Call[int](context.Background(), Halve.Task(8)))
	// Output: 4 <nil>
}
