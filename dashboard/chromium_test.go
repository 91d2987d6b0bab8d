package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/chromedp/chromedp"

	"github.com/reboundq/rebound/internal/redistest"
)

// All tests share one browser, and take turns, since only one tab has the keyboard.
var (
	browser      = sync.OnceValues(openBrowser)
	closeBrowser = func() {}
	turn         sync.Mutex
)

func openBrowser() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.WSURLReadTimeout(redistest.Patience),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root without it
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	closeBrowser = release
	return ctx, chromedp.Do(ctx)
}

// tab is a browser tab on a site. Its test fails if a script throws, or if the
// content security policy has to stop anything.
type tab struct {
	site
	ctx context.Context
}

func newTab(s site) tab {
	t := s.T
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("REBOUND_TEST_REQUIRE") == "" {
		t.Skip("needs chromium on PATH")
	}
	shared, err := browser()
	must(t, err)
	turn.Lock()
	t.Cleanup(turn.Unlock)
	ctx, closeTab := chromedp.NewContext(shared)
	messages, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("console: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-watched
	})
	return tab{s, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, redistest.Patience)
	defer cancel()
	must(b.T, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b tab, script string) T {
	b.T.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	must(b.T, err)
	return value
}

// until waits for a script to be true, through any navigation.
func (b tab) until(script string) {
	b.T.Helper()
	redistest.Eventually(b.T, script, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean("+script+")"))
		return holds
	})
}

func (b tab) open(address string) {
	b.T.Helper()
	b.do(chromedp.Navigate(b.url + address))
	b.until(`!document.querySelector("[aria-busy]")`)
}

func (b tab) sees(selector, text string) {
	b.T.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

func (b tab) click(selector string) {
	b.T.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)?.matches(':not(:disabled)')", selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill replaces the text of a field in the open dialog.
func (b tab) fill(name, text string) {
	b.T.Helper()
	evaluate[string](b, fmt.Sprintf("document.querySelector('dialog[open] [name=%s]').value = %q", name, text))
}

// confirm submits the open dialog.
func (b tab) confirm() {
	b.T.Helper()
	b.click("dialog[open] footer button:last-child")
}

func (b tab) press(keys ...string) {
	b.T.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}
