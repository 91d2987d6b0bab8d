package alert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/reboundq/rebound/retry"
)

// Format is the shape of a webhook's body.
type Format string

// The formats. With none, the host decides between Slack and Teams, and any
// other host gets JSON.
const (
	JSON  Format = "json"  // the title, the queue and the counts, for a program
	Slack Format = "slack" // an incoming webhook of Slack, or of a chat that copies it
	Teams Format = "teams" // an Adaptive Card, for a Teams workflow
)

var bodies = map[Format]func(message) any{
	JSON:  func(m message) any { return m },
	Slack: slackBody,
	Teams: teamsBody,
}

// Webhook returns a target that POSTs each message to an http or https URL. The
// URL's path and query are a secret, so no error or log holds them, and no
// redirect is followed.
func Webhook(rawURL string, format Format) (Target, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return Target{}, errors.New("the alert webhook is not a URL that starts with https:// or http:// and a host")
	}
	format = cmp.Or(format, formatOf(u.Hostname()))
	body := bodies[format]
	if body == nil {
		return Target{}, fmt.Errorf("the alert format %.20q is none of json, slack and teams", format)
	}
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return Target{
		name: u.Scheme + "://" + u.Host,
		id:   targetID(rawURL, string(format)),
		send: func(ctx context.Context, m message) error {
			err := post(ctx, client, rawURL, body(m))
			if withURL, ok := errors.AsType[*url.Error](err); ok {
				return withURL.Err
			}
			return err
		},
	}, nil
}

func formatOf(host string) Format {
	for domain, format := range map[string]Format{
		".slack.com": Slack, ".slack-gov.com": Slack,
		".webhook.office.com": Teams, ".logic.azure.com": Teams, ".api.powerplatform.com": Teams,
	} {
		if strings.HasSuffix(strings.ToLower(host), domain) {
			return format
		}
	}
	return JSON
}

func post(ctx context.Context, client *http.Client, rawURL string, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, rawURL, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // messages are minutes apart
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return retry.FromHTTP(resp)
}

// object is a part of a chat service's message.
type object = map[string]any

// slackEscaper keeps an error's text from becoming a link or a mention.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackBody(m message) any {
	return object{"text": slackEscaper.Replace(m.Title + "\n" + strings.Join(m.lines(), "\n")), "mrkdwn": false}
}

func teamsBody(m message) any {
	// A TextRun, unlike a TextBlock, reads no Markdown.
	block := func(text, weight string) object {
		return object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": text, "weight": weight}}}
	}
	blocks := []object{block(m.Title, "Bolder")}
	for _, line := range m.lines() {
		blocks = append(blocks, block(line, "Default"))
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"content":     object{"type": "AdaptiveCard", "version": "1.2", "body": blocks},
	}}}
}
