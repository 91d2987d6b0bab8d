package alert_test

import (
	"encoding/base64"
	"io"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/alert"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
)

// serveMail takes one SMTP session, and logs its commands and its letter.
func serveMail(listener net.Listener, commands, letters *rig.Log[string]) {
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	defer conn.Close()
	text := textproto.NewConn(conn)
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		if err != nil {
			return
		}
		commands.Add(line)
		verb, _, _ := strings.Cut(line, " ")
		switch reply = "250 ok"; verb {
		case "EHLO":
			reply = "250-hello\r\n250 AUTH PLAIN"
		case "AUTH":
			reply = "235 welcome"
		case "QUIT":
			reply = "221 bye"
		case "DATA":
			_ = text.PrintfLine("354 go on")
			letter, _ := text.ReadDotBytes()
			letters.Add(string(letter))
		}
	}
}

func TestEmailLogsInAndReachesEveryRecipient(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var commands, letters rig.Log[string]
	go serveMail(listener, &commands, &letters)
	target, err := alert.Email("smtp://user:p%40ss@"+listener.Addr().String(), "Rebound <queue@example.com>", "a@example.com", "b@example.com")
	if err != nil {
		t.Fatal(err)
	}
	r := rig.New(t, redistest.Mini(t))
	start(r, alert.Config{Targets: []alert.Target{target}, Every: time.Millisecond})
	kill(r, 1, "boom %d\r\n.\r\nBcc: everyone")

	letter, err := mail.ReadMessage(strings.NewReader(letters.Await(t, 1)[0]))
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(quotedprintable.NewReader(letter.Body))
	if subject := letter.Header.Get("Subject"); subject != "Rebound: 1 task went dead in queue default" ||
		!strings.HasPrefix(string(body), "1 × doomed: boom * . Bcc: everyone (cause ") {
		t.Errorf("got %q: %s", subject, body)
	}
	login := "AUTH PLAIN " + base64.StdEncoding.EncodeToString([]byte("\x00user\x00p@ss"))
	for _, want := range []string{login, "RCPT TO:<a@example.com>", "RCPT TO:<b@example.com>"} {
		if !slices.Contains(commands.All(), want) {
			t.Errorf("%q is not among %q", want, commands.All())
		}
	}
}
