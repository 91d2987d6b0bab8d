// Package queue connects to Redis, defines kinds of task, enqueues them and
// looks them up. Package worker runs them, and package dlq handles those that
// fail for good.
//
//	var SendEmail = queue.NewKind[Email]("email.send")
//
//	q, err := queue.Open(ctx, "redis://localhost:6379")
//	id, err := q.Enqueue(ctx, SendEmail.Task(email, queue.Delay(time.Minute)))
//
// A task that Enqueue accepts is not lost while Redis keeps its data. It runs at
// least once, and ends done, dead or removed by a person.
package queue
