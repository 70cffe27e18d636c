using System;
using System.IO;
using System.Text;
using System.Text.RegularExpressions;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Reprise
{
    /// <summary>The game's refusal of a message, with a code such as 409.</summary>
    public sealed class Refusal : Exception
    {
        public readonly int Code;
        public Refusal(int code, string text) : base(text) { Code = code; }
    }

    /// <summary>A payload with no members.</summary>
    public sealed class None { }

    public abstract class Topic
    {
        public readonly string Name;

        protected Topic(string name)
        {
            if (!Regex.IsMatch(name, @"^[A-Za-z0-9_-]{1,64}\.[A-Za-z0-9_-]{1,64}\z")) throw new ArgumentException("a topic is DOMAIN.VERB: " + name);
            Name = name;
        }
    }

    /// <summary>What a client can send: a command, or an event that is open to it.</summary>
    public class Command<P> : Topic { public Command(string name) : base(name) { } }

    public sealed class Query<P, A> : Topic { public Query(string name) : base(name) { } }

    public sealed class Event<P> : Topic
    {
        public Event(string name) : base(name) { }

        /// <summary>The event as something to send, which the game refuses unless it is open.</summary>
        public Command<P> Raising => new Command<P>(Name);
    }

    /// <summary>JSON as the game has it, whatever settings the engine's project has given the library.</summary>
    static class Json
    {
        const int MaxPayload = 1000000;

        static readonly JsonSerializer WithNulls = SerializerWith(NullValueHandling.Include), WithoutNulls = SerializerWith(NullValueHandling.Ignore);

        // By default the library adds to a list that a field begins with, and takes a key such as "$ref" for its own.
        static JsonSerializer SerializerWith(NullValueHandling nulls) => JsonSerializer.Create(new JsonSerializerSettings
        {
            NullValueHandling = nulls, ObjectCreationHandling = ObjectCreationHandling.Replace, MetadataPropertyHandling = MetadataPropertyHandling.Ignore,
        });

        public static JToken Read(string text) =>
            JToken.ReadFrom(new JsonTextReader(new StringReader(text == "" ? "{}" : text)) { DateParseHandling = DateParseHandling.None, MaxDepth = null });

        public static T As<T>(JToken json) => json.ToObject<T>(WithNulls);

        public static string Write(object payload) => Write(payload ?? new None(), WithoutNulls);

        /// <summary>Returns the engine's own state with its nulls, which would else come back as the values that its fields begin with.</summary>
        public static JRaw Whole(object state) => new JRaw(Write(state, WithNulls));

        static string Write(object value, JsonSerializer serializer)
        {
            var text = new StringWriter();
            serializer.Serialize(text, value);
            if (Encoding.UTF8.GetByteCount(text.ToString()) > MaxPayload) throw new Refusal(413, "a payload may have " + MaxPayload + " bytes");
            return text.ToString();
        }
    }
}
