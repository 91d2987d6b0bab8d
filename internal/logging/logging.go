// Package logging holds the logger that the library uses when it is given none.
package logging

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// OrDefault returns log, or for nil a logger that writes warnings and errors to
// standard error, unsampled.
func OrDefault(log *zap.Logger) *zap.Logger {
	if log != nil {
		return log
	}
	encoder := zap.NewProductionEncoderConfig()
	encoder.EncodeTime, encoder.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoder), zapcore.Lock(os.Stderr), zap.WarnLevel))
}
