// Package repotest_test checks the repository as a whole: its manual, its
// examples and what its library links.
package repotest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
)

var (
	goBlock   = regexp.MustCompile("(?ms)^[ \t]*```go\n(.*?)^[ \t]*```")
	wholeFile = regexp.MustCompile(`\A(\s*//.*\n)*\s*package \w+`)
	code      = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	fenced    = regexp.MustCompile("(?s)```.*?```")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)|\bsrc="([^"]+)"`)
	heading   = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

// files returns the text of each file of the project with the given extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	paths, err := cmdtest.Sources()
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		if filepath.Ext(path) == extension {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

// unindented puts text in a form in which only whole lines match.
func unindented(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}

// A block of Go in the manual is either an excerpt of the project's code, which
// is compiled with the rest, or a whole file, which is compiled here.
func TestGoCodeInTheManualCompiles(t *testing.T) {
	t.Parallel()
	var sources []string
	for _, text := range files(t, ".go") {
		sources = append(sources, unindented(text))
	}
	var blocks int
	var packages []string
	overlay, scratch := map[string]string{}, t.TempDir()
	for page, text := range files(t, ".md") {
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			blocks++
			block, line := text[at[2]:at[3]], 1+strings.Count(text[:at[2]], "\n")
			if excerpt := unindented(block); slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, excerpt) }) {
				continue
			}
			if !wholeFile.MatchString(block) {
				t.Errorf("%s:%d: this code is neither a whole file nor found in a .go file", page, line)
				continue
			}
			name := fmt.Sprint("manual", blocks)
			packages = append(packages, "./"+name)
			overlay[filepath.Join(cmdtest.Root(), name, "block.go")] = write(t, scratch, name, fmt.Appendf(nil, "//line %s:%d\n%s", page, line, block))
		}
	}
	if blocks == 0 {
		t.Fatal("found no Go code in the manual")
	}
	if len(packages) == 0 {
		return
	}
	replace, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	if err != nil {
		t.Fatal(err)
	}
	// With -export, go list compiles and does not link.
	if _, err := cmdtest.Go("list", append([]string{"-export", "-overlay", write(t, scratch, "overlay", replace)}, packages...)...); err != nil {
		t.Error(err)
	}
}

func write(t *testing.T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryRelativeLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages := files(t, ".md")
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := match[1] + match[2]
			if strings.Contains(target, ":") {
				continue
			}
			path, anchor, _ := strings.Cut(target, "#")
			if path == "" {
				path = filepath.Base(page)
			}
			path = filepath.Join(filepath.Dir(page), path)
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if other, isPage := pages[path]; isPage && anchor != "" && !slices.Contains(anchors(other), anchor) {
				t.Errorf("%s links to %s, but there is no such heading", page, target)
			}
		}
	}
}

func TestTheReadmesTableListsEveryPageOfTheManual(t *testing.T) {
	t.Parallel()
	readme := files(t, ".md")[filepath.Join(cmdtest.Root(), "README.md")]
	pages, err := filepath.Glob(filepath.Join(cmdtest.Root(), "docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range pages {
		name := "docs/" + filepath.Base(page)
		if !regexp.MustCompile(`(?m)^\| \[[^]]+\]\(` + regexp.QuoteMeta(name) + `\) \|`).MatchString(readme) {
			t.Errorf("the README's table has no row for %s", name)
		}
	}
}

func anchors(page string) []string {
	var slugs []string
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return slugs
}
