// Package metrics exports Rebound to Prometheus and answers health probes.
//
// [Workers] collects what this process runs, and [Queues] what Redis holds. Add
// them to a registry and mount [Livez] and [Readyz], or serve all four with
// [Handler]. Alert rules for these metrics are in alerts.yml, beside this file.
package metrics
