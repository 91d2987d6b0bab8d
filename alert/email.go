package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"
)

var errSMTPURL = errors.New("the alert mail server is not a URL such as smtp://user:password@host:587 or smtps://host " +
	"(write special characters in a password with %)")

// Email returns a target that mails each message as plain text. server is
// smtp://user:password@host:port, which uses STARTTLS and port 587 by default, or
// smtps://…, which uses TLS from the start and port 465. A password is sent only
// encrypted or to this machine.
func Email(server, from string, to ...string) (Target, error) {
	u, err := url.Parse(server)
	// A password with a bare / ? or # in it would end up in what follows the host.
	if err != nil || u.Hostname() == "" || (u.Scheme != "smtp" && u.Scheme != "smtps") ||
		strings.Trim(u.Path, "/") != "" || strings.ContainsAny(server, "?#") {
		return Target{}, errSMTPURL
	}
	client, err := mail.NewClient(u.Hostname(), mailOptions(u)...)
	if err != nil {
		return Target{}, fmt.Errorf("the alert mail server: %w", err)
	}
	if _, err := newMail(from, to); err != nil {
		return Target{}, err
	}
	return Target{
		name: u.Scheme + "://" + u.Host,
		id:   targetID(slices.Sorted(slices.Values(to))...),
		send: func(ctx context.Context, m message) error {
			letter, err := newMail(from, to)
			if err != nil {
				return err
			}
			letter.Subject(m.Title)
			letter.SetBodyString(mail.TypeTextPlain, strings.Join(m.lines(), "\n")+"\n")
			// The client heeds ctx only while it dials, and its own timeout after that.
			sent := make(chan error, 1)
			go func() { sent <- client.DialAndSendWithContext(ctx, letter) }()
			select {
			case err := <-sent:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		},
	}, nil
}

func mailOptions(u *url.URL) []mail.Option {
	port, _ := strconv.Atoi(cmp.Or(u.Port(), map[string]string{"smtp": "587", "smtps": "465"}[u.Scheme])) // the client checks its range
	address, _ := netip.ParseAddr(u.Hostname())
	local := address.IsLoopback() || u.Hostname() == "localhost"
	options := []mail.Option{mail.WithPort(port), mail.WithTimeout(sendTimeout)}
	switch {
	case u.Scheme == "smtps":
		options = append(options, mail.WithSSL())
	case local:
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	case u.User == nil:
		options = append(options, mail.WithTLSPolicy(mail.TLSOpportunistic))
	}
	if u.User == nil {
		return options
	}
	password, _ := u.User.Password()
	auth := mail.SMTPAuthAutoDiscover
	if local {
		auth = mail.SMTPAuthPlainNoEnc
	}
	return append(options, mail.WithSMTPAuth(auth), mail.WithUsername(u.User.Username()), mail.WithPassword(password))
}

func newMail(from string, to []string) (*mail.Msg, error) {
	letter := mail.NewMsg()
	if len(to) == 0 {
		return nil, errors.New("an alert email needs a recipient")
	}
	if err := letter.From(from); err != nil {
		return nil, fmt.Errorf("the sender of alert email: %w", err)
	}
	if err := letter.To(to...); err != nil {
		return nil, fmt.Errorf("a recipient of alert email: %w", err)
	}
	return letter, nil
}
