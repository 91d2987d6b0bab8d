package queue

// Matcher lets tests try a filter on tasks that are not stored.
func Matcher(f Filter) (func(*Info) bool, error) {
	m, err := f.compile()
	return m.match, err
}
