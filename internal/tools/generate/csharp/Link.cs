using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;

namespace Reprise
{
    /// <summary>One connection to a game's host, and the subjects that its user has.</summary>
    sealed class Link
    {
        const string Here = "lifecycle.here", TakenOver = "another host has taken over";

        public readonly Connection Connection;
        public readonly string SendPrefix;
        public readonly string[] EventPrefixes;

        readonly string inbox;
        readonly Dictionary<int, Action<Message>> subscriptions = new Dictionary<int, Action<Message>>();
        readonly Dictionary<string, Action<Message>> replies = new Dictionary<string, Action<Message>>();
        int numbers;
        string host; // the one that takes this link's messages, so none gets ahead of those that an earlier host has lost

        /// <summary>Connects, which waits for the network.</summary>
        public Link(Options options)
        {
            var urls = (options.Locate?.Invoke() ?? options.Url ?? "").Split(',');
            if (!Uri.TryCreate(urls[new Random().Next(urls.Length)].Trim(), UriKind.Absolute, out var url) || url.Scheme != "nats" && url.Scheme != "tls")
            {
                throw new ArgumentException("want a Url that starts with nats:// or tls://");
            }
            var credential = Array.ConvertAll(url.UserInfo.Split(new[] { ':' }, 2), Uri.UnescapeDataString);
            var space = options.Namespace ?? (credential[0].EndsWith(".owner", StringComparison.Ordinal) ? credential[0].Split('.')[0] : "app");
            string player = options.Player, own = "_reprise." + space, mine = own + ".player." + player;

            var user = player == null ? credential[0] : space == "app" ? player : space + "." + player;
            SendPrefix = player == null ? space + "." : mine + ".in.";
            var pulse = player == null ? null : SendPrefix + Here; // on a cluster, a player is present while it is heard from
            Connection = new Connection(url, user, options.Password ?? credential[credential.Length - 1], pulse);
            EventPrefixes = player == null ? new[] { space + "." } : new[] { own + ".public.", mine + ".events." };
            inbox = (player == null ? "_INBOX." : mine + ".inbox.") + Guid.NewGuid().ToString("N");
            Listen(inbox + ".*", reply =>
            {
                if (!replies.TryGetValue(reply.Subject, out var hear)) return;
                if (reply.NoResponders) Drop("no host is there");
                else if (reply.Refusal != null && reply.Header("Reprise-Host") != "") Drop(TakenOver);
                else hear(reply);
            });
            if (player == null) Listen(own + ".started", _ => Drop(TakenOver));
            Greet();
        }

        void Greet()
        {
            Message answer = null;
            Send(Here, "", ReplySubject(reply => answer = reply));
            for (var waited = Stopwatch.StartNew(); answer == null; Deliver(1))
            {
                if (waited.ElapsedMilliseconds > Connection.Silence) Drop("the host does not answer");
                if (Connection.Failure != null) throw Connection.Failure;
                Thread.Sleep(1);
            }
            answer.Headers.TryGetValue("Reprise-Host", out host);
        }

        void Drop(string why) => Connection.Close(new System.IO.IOException(why));

        /// <summary>Subscribes, and returns what ends that.</summary>
        public Action Listen(string subject, Action<Message> hear)
        {
            var id = ++numbers;
            subscriptions[id] = hear;
            Connection.Subscribe(subject, id);
            return () =>
            {
                if (subscriptions.Remove(id)) Connection.Unsubscribe(id);
            };
        }

        /// <summary>Returns a new reply subject, whose messages are heard until it is forgotten.</summary>
        public string ReplySubject(Action<Message> hear)
        {
            var subject = inbox + "." + ++numbers;
            replies[subject] = hear;
            return subject;
        }

        public bool Hears(string replySubject) => replies.ContainsKey(replySubject ?? "");

        public void Forget(string replySubject) => replies.Remove(replySubject ?? "");

        public void Send(string topic, string text, string reply, params string[] headers) =>
            Connection.Publish(SendPrefix + topic, reply, text, new List<string>(headers) { "Reprise-Host", host });

        /// <summary>Hands out what has come, and reports whether that was all.</summary>
        public bool Deliver(int atMost)
        {
            for (; atMost > 0 && Connection.TryTake(out var message); atMost--)
            {
                if (subscriptions.TryGetValue(message.Subscription, out var hear)) hear(message);
            }
            return atMost > 0;
        }
    }
}
