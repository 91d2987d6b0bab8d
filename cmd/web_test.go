package cmd_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/redistest"
)

// serving starts a command that prints its addresses, and returns them.
func serving(t *testing.T, command *exec.Cmd) (addresses struct{ URL, Dashboard string }) {
	t.Helper()
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		err = json.NewDecoder(bufio.NewReader(out)).Decode(&addresses)
	}
	if err != nil {
		t.Fatal(err)
	}
	return addresses
}

func browse(t *testing.T, method, url string, wantStatus int, wantText string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Sec-Fetch-Site", "same-origin")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != wantStatus || !strings.Contains(string(body), wantText) {
		t.Errorf("%s: got %s (%v), want %d and %q: %s", method, response.Status, err, wantStatus, wantText, body)
	}
}

func TestDevServesTheDashboardOfItsOwnServer(t *testing.T) {
	t.Parallel()
	dev := serving(t, cmdtest.Command(t, redistest.Mini(t).URL(), "rebound", "dev", "--json"))
	if out, err := cmdtest.Command(t, dev.URL, "enqueue", "greet", "--queue", "greetings").CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	browse(t, http.MethodGet, dev.Dashboard+"?wait", http.StatusOK, "greetings")
}

func TestWebKeepsToItsLoginAndReadOnlyFlags(t *testing.T) {
	t.Parallel()
	command := cmdtest.Command(t, redistest.Mini(t).URL(), "rebound", "web", "--json", "--listen", "127.0.0.1:0", "--read-only")
	command.Env = append(command.Env, "REBOUND_WEB_PASSWORD=secret")
	url := serving(t, command).URL
	signedIn := strings.Replace(url, "://", "://admin:secret@", 1)
	browse(t, http.MethodGet, url, http.StatusUnauthorized, "Sign in")
	browse(t, http.MethodGet, signedIn, http.StatusOK, "No queues yet")
	browse(t, http.MethodPost, signedIn+"purge?queue=default", http.StatusForbidden, "read-only")
}
