package store

import "testing"

func TestPruneKeepsJustTheFunctionsThatAScriptReaches(t *testing.T) {
	t.Parallel()
	const (
		needed = "local function inner() return 1 end\nlocal function outer()\n  if true then\n    return inner()\n  end\nend\n"
		unused = "local function only_for_unused() return 2 end\nlocal function unused()\n  -- outer\n  only_for_unused()\nend\n"
	)
	if got := prune("-- unused\n" + needed + unused + "return outer()\n"); got != needed+"return outer()\n" {
		t.Errorf("got\n%s", got)
	}
}
