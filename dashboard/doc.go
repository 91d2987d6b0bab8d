// Package dashboard serves web pages that show and control queues: their health,
// workers, tasks, dead letters, schedules and flows.
//
//	pages, err := dashboard.New(q, dashboard.Config{})
//	mux.Handle("/admin/queues/", pages)
//
// Everything that the pages need is embedded, and the handler keeps no state, so
// any number of copies can stand behind one address. Until [Config] gives it a
// login, it answers only a browser on the same machine.
package dashboard
