package workloads;

import org.apache.jmeter.control.LoopController;
import org.apache.jmeter.engine.StandardJMeterEngine;
import org.apache.jmeter.protocol.http.sampler.HTTPSamplerProxy;
import org.apache.jmeter.reporters.ResultCollector;
import org.apache.jmeter.testelement.TestPlan;
import org.apache.jmeter.threads.ThreadGroup;
import org.apache.jmeter.timers.UniformRandomTimer;
import org.apache.jmeter.util.JMeterUtils;
import org.apache.jorphan.collections.HashTree;
import org.apache.jorphan.collections.ListedHashTree;

/**
 * Runs JMeter's engine, which writes its own log. The plan is built here since Debian's JMeter
 * cannot load a .jmx file. Arguments: HOME LOG csv|xml http|https PORT KEEP-ALIVE LOOPS LABEL=PATH...
 */
public final class JMeterRun {
    private static final int USERS = 4;
    private static final double THINK_MILLIS = 40;
    private static final int FIRST_ROUTE = 7;

    public static void main(String[] args) throws Exception {
        JMeterUtils.setJMeterHome(args[0]);
        JMeterUtils.loadJMeterProperties(args[0] + "/bin/jmeter.properties");
        JMeterUtils.setProperty("jmeter.save.saveservice.output_format", args[2]);
        JMeterUtils.initLogging();
        JMeterUtils.initLocale();

        HashTree tree = new ListedHashTree();
        HashTree plan = tree.add(new TestPlan("plan"));
        HashTree users = plan.add(users(Integer.parseInt(args[6])));
        UniformRandomTimer think = new UniformRandomTimer();
        think.setDelay("0");
        think.setRange(THINK_MILLIS);
        users.add(think);
        for (int index = FIRST_ROUTE; index < args.length; index++) {
            HTTPSamplerProxy sampler = new HTTPSamplerProxy();
            sampler.setName(args[index].split("=")[0]);
            sampler.setMethod("GET");
            sampler.setProtocol(args[3]);
            sampler.setDomain("127.0.0.1");
            sampler.setPort(Integer.parseInt(args[4]));
            sampler.setPath(args[index].split("=")[1]);
            sampler.setUseKeepAlive(Boolean.parseBoolean(args[5]));
            users.add(sampler);
        }
        ResultCollector log = new ResultCollector();
        log.setFilename(args[1]);
        plan.add(log);

        StandardJMeterEngine engine = new StandardJMeterEngine();
        engine.configure(tree);
        engine.run();
    }

    private static ThreadGroup users(int loops) {
        LoopController loop = new LoopController();
        loop.setLoops(loops);
        loop.setContinueForever(false);
        ThreadGroup users = new ThreadGroup();
        users.setName("users");
        users.setNumThreads(USERS);
        users.setSamplerController(loop);
        return users;
    }
}
