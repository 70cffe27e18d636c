using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Net.Security;
using System.Net.Sockets;
using System.Text;
using System.Threading;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Reprise
{
    /// <summary>A message from the NATS server.</summary>
    sealed class Message
    {
        public string Subject;
        public byte[] Data;
        public int Subscription;
        public bool NoResponders;
        public readonly Dictionary<string, string> Headers = new Dictionary<string, string>(StringComparer.OrdinalIgnoreCase);

        public string Text => Encoding.UTF8.GetString(Data);
        public string Header(string name) => Headers.TryGetValue(name, out var value) ? value : "";
        public ulong Seq => ulong.TryParse(Header("Reprise-Seq"), out var seq) ? seq : 0;
        public Refusal Refusal => int.TryParse(Header("Nats-Service-Error-Code"), out var code) ? new Refusal(code, Header("Nats-Service-Error")) : null;
    }

    /// <summary>
    /// One connection to a NATS server. Its own threads read and write, so nothing here but the constructor waits.
    /// </summary>
    sealed class Connection
    {
        const int PingEvery = 4000, MaxUnread = 64 << 20, MaxMessage = 8 << 20;
        public const int Silence = 12000;

        readonly TcpClient socket = new TcpClient { NoDelay = true, ReceiveTimeout = Silence, SendTimeout = Silence };
        readonly BlockingCollection<byte[]> outbox = new BlockingCollection<byte[]>();
        readonly ConcurrentQueue<Message> inbox = new ConcurrentQueue<Message>();
        readonly string ping;
        Stream stream, input;
        volatile Exception failure;
        int unread;

        /// <summary>Why the connection has ended, or null. What came before that can still be taken.</summary>
        public Exception Failure => failure;

        /// <param name="pulse">A subject to publish on with each ping, or null.</param>
        public Connection(Uri url, string user, string password, string pulse)
        {
            ping = (pulse == null ? "" : $"PUB {pulse} 0\r\n\r\n") + "PING\r\n";
            try
            {
                Greet(url, user, password);
            }
            catch (Exception cause)
            {
                Close(cause);
                throw;
            }
            Run(Read);
            Run(Write);
        }

        void Greet(Uri url, string user, string password)
        {
            if (!socket.ConnectAsync(url.DnsSafeHost, url.Port < 0 ? 4222 : url.Port).Wait(Silence)) throw new IOException(url.Authority + " does not answer");
            input = stream = socket.GetStream();
            var info = JObject.Parse(ReadLine().Substring("INFO".Length));
            if (url.Scheme == "tls" || (bool?)info["tls_required"] == true)
            {
                var secured = new SslStream(stream);
                secured.AuthenticateAsClient(url.DnsSafeHost);
                stream = secured;
            }
            input = new BufferedStream(stream);
            var hello = JsonConvert.SerializeObject(new { user, pass = password, verbose = false, headers = true, no_responders = true, protocol = 1 });
            var bytes = Encoding.UTF8.GetBytes("CONNECT " + hello + "\r\nPING\r\n");
            stream.Write(bytes, 0, bytes.Length);
            for (var line = ReadLine(); line != "PONG"; line = ReadLine())
            {
                if (line.StartsWith("-ERR", StringComparison.Ordinal)) throw ErrorIn(line);
            }
        }

        static Exception ErrorIn(string line)
        {
            var text = line.Substring("-ERR".Length).Trim(' ', '\'');
            if (text.StartsWith("Maximum Connections", StringComparison.Ordinal)) return new Refusal(429, text);
            if (text.StartsWith("Permissions Violation", StringComparison.Ordinal)) return new Refusal(403, text + ": a player gives its name as Options.Player, and may not Join");
            if (text == "Authorization Violation") return new Refusal(403, "the name or the password is wrong, or no game that admits this user runs in its namespace");
            return new IOException("the server says " + text);
        }

        void Run(Action work) => new Thread(() =>
        {
            try { work(); }
            catch (Exception cause) { Close(cause); }
        }) { IsBackground = true, Name = "Reprise" }.Start();

        public void Close(Exception cause)
        {
            failure = failure ?? cause;
            socket.Close();
        }

        public bool TryTake(out Message message)
        {
            if (!inbox.TryDequeue(out message)) return false;
            Interlocked.Add(ref unread, -CostOf(message));
            return true;
        }

        static int CostOf(Message message) => message.Data.Length + 512;

        public void Subscribe(string subject, int id) => Send($"SUB {subject} {id}\r\n");
        public void Unsubscribe(int id) => Send($"UNSUB {id}\r\n");

        /// <param name="headers">Names and values in turn. A null value is left out.</param>
        public void Publish(string subject, string reply, string text, List<string> headers)
        {
            var head = new StringBuilder("NATS/1.0\r\n");
            for (var i = 0; i < headers.Count; i += 2)
            {
                if (headers[i + 1] != null) head.Append(headers[i]).Append(": ").Append(headers[i + 1]).Append("\r\n");
            }
            var size = Encoding.UTF8.GetByteCount(head.Append("\r\n").ToString());
            Send($"HPUB {subject} {reply} {size} {size + Encoding.UTF8.GetByteCount(text)}\r\n{head}{text}\r\n");
        }

        void Send(string text) => outbox.Add(Encoding.UTF8.GetBytes(text));

        void Write()
        {
            for (var pinged = Environment.TickCount - PingEvery; failure == null;)
            {
                if (Environment.TickCount - pinged >= PingEvery)
                {
                    pinged = Environment.TickCount;
                    Send(ping); // so that only a dead connection is silent
                }
                if (outbox.TryTake(out var bytes, PingEvery / 4)) stream.Write(bytes, 0, bytes.Length);
            }
        }

        void Read()
        {
            while (true)
            {
                var words = ReadLine().Split(new[] { ' ' }, StringSplitOptions.RemoveEmptyEntries);
                if (words[0] == "PING") Send("PONG\r\n");
                if (words[0] == "-ERR") throw ErrorIn(string.Join(" ", words));
                if (words[0] != "MSG" && words[0] != "HMSG") continue;
                var message = ReadMessage(words);
                if (Interlocked.Add(ref unread, CostOf(message)) > MaxUnread) throw new IOException("too much has come since the last Poll");
                inbox.Enqueue(message);
            }
        }

        Message ReadMessage(string[] words)
        {
            int size = int.Parse(words[words.Length - 1]), head = words[0] == "HMSG" ? int.Parse(words[words.Length - 2]) : 0;
            if (size > MaxMessage) throw new IOException($"a message has {size} bytes");
            var bytes = new byte[size + "\r\n".Length];
            for (int got = 0, more; got < bytes.Length; got += more)
            {
                if ((more = input.Read(bytes, got, bytes.Length - got)) == 0) throw new EndOfStreamException();
            }
            var lines = Encoding.UTF8.GetString(bytes, 0, head).Split(new[] { "\r\n" }, StringSplitOptions.None);
            var message = new Message
            {
                Subject = words[1], Subscription = int.Parse(words[2]), Data = new byte[size - head],
                NoResponders = lines[0].StartsWith("NATS/1.0 503", StringComparison.Ordinal),
            };
            Array.Copy(bytes, head, message.Data, 0, message.Data.Length);
            foreach (var line in lines)
            {
                var colon = line.IndexOf(':');
                if (colon > 0) message.Headers[line.Substring(0, colon)] = line.Substring(colon + 1).Trim();
            }
            return message;
        }

        string ReadLine()
        {
            var line = new MemoryStream();
            for (int next; (next = input.ReadByte()) != '\n'; line.WriteByte((byte)next))
            {
                if (next < 0 || line.Length > MaxMessage) throw new EndOfStreamException("the server has closed the connection");
            }
            return Encoding.UTF8.GetString(line.ToArray()).TrimEnd('\r');
        }
    }
}
